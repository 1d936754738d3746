"""Each form that scores come in, behind one interface: `Source`."""
