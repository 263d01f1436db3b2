"""Make what is sent: a copy of a checkpoint and of its loop, without what must stay on this machine."""
