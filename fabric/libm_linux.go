package fabric

// sqlite-vec's Linux builds call sqrt without linking the maths library, and expect the host to have it.

// #cgo LDFLAGS: -Wl,--no-as-needed -lm
import "C"
