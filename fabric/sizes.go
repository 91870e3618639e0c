package fabric

// SizesSetting is the key of a cache of episodes' token counts. A forget drops it.
const SizesSetting = "episode sizes"
