"""Tasks that kume and its peers both do, and the checks that their answers agree."""
