"""One comparison to a module. Libraries are imported where used, so no contender carries another's."""
