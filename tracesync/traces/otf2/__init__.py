"""OTF2 archives, read and patched without libotf2."""
