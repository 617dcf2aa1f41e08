"""`--worktree`: a checkout of its own for a run, under `.pi/worktrees/` of the main one."""
