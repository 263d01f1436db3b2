"""What runs when a hook fires. Installing hooks is in install/."""
