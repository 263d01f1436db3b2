"""`pr`: push a loop's branch, and open or update its pull request."""
