"""Everything that draws or listens: magics, commands, the turn view, cards and the link."""
