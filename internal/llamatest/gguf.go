package llamatest

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
)

// GGUF's type codes for metadata values and tensors, and its default alignment.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeBool    uint32 = 7
	typeString  uint32 = 8
	typeArray   uint32 = 9
	tensorF32   uint32 = 0
	alignment          = 32
)

type tensor struct {
	shape  []uint64 // the contiguous dimension first
	values []float32
}

// encodeGGUF lays out a version 3 file, in key order so that it is reproducible.
func encodeGGUF(meta map[string]any, tensors map[string]tensor) []byte {
	var head, data encoder
	head.put([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(meta)))
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		head.put(key)
		head.putTyped(meta[key])
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		head.put(name, uint32(len(t.shape)), t.shape, tensorF32, uint64(data.Len()))
		data.put(t.values)
		data.align()
	}
	head.align()
	return append(head.Bytes(), data.Bytes()...)
}

type encoder struct{ bytes.Buffer }

func (e *encoder) put(values ...any) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			e.put(uint64(len(s)), []byte(s))
		} else if err := binary.Write(e, binary.LittleEndian, v); err != nil {
			panic(err) // a type with no fixed size is a mistake in this package
		}
	}
}

func (e *encoder) putTyped(value any) {
	switch v := value.(type) {
	case int:
		e.put(typeUint32, uint32(v))
	case float64:
		e.put(typeFloat32, float32(v))
	case bool:
		e.put(typeBool, v)
	case string:
		e.put(typeString, v)
	case []int32:
		e.put(typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		e.put(typeArray, typeFloat32, uint64(len(v)), v)
	default:
		texts := v.([]string)
		e.put(typeArray, typeString, uint64(len(texts)))
		for _, s := range texts {
			e.put(s)
		}
	}
}

func (e *encoder) align() { e.put(make([]byte, -e.Len()&(alignment-1))) }
