"""The ways of getting an agent to take turns. Each uses the same preparation and the same decision."""
