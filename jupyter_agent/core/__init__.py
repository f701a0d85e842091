"""The loop, the gate and the protocols that the other packages fill. It imports none of them."""
