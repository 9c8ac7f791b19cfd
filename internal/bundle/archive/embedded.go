package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrProgram means that a file is a program or a shared library, which may embed bundles. It wraps [ErrCorrupt].
var ErrProgram error = programError{}

type programError struct{}

func (programError) Unwrap() error { return ErrCorrupt }
func (programError) Error() string {
	return "it is a program or a library, not a bundle; `cudadoctor bundle list` shows the bundles that it embeds"
}

// An Embedded is a bundle inside another file.
type Embedded struct {
	*Manifest
	Offset, Size int64
}

// maxEmbedded bounds the work, since each ZIP file that is found has its directory read.
const maxEmbedded = 1000

// FindEmbedded returns the bundles that lie anywhere in src, in order. It passes over
// other ZIP files, and bundles whose manifest it cannot read.
func FindEmbedded(src io.ReaderAt, size int64) ([]Embedded, error) {
	zips, err := findZIPs(src, size)
	if err != nil {
		return nil, err
	}
	var found []Embedded
	for _, e := range zips {
		r := &Reader{src: io.NewSectionReader(src, e.Offset, e.Size)}
		if err := r.init(e.Size); errors.Is(err, ErrCorrupt) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("the bundle at byte %d: %w", e.Offset, err)
		}
		e.Manifest = r.Manifest
		// What ended inside this bundle is its data.
		found = slices.DeleteFunc(found, func(inner Embedded) bool { return inner.Offset >= e.Offset })
		found = append(found, e)
	}
	return found, nil
}

// findZIPs looks for the record that ends a ZIP file, which says where that file starts.
func findZIPs(src io.ReaderAt, size int64) ([]Embedded, error) {
	const step = 1 << 20
	var zips []Embedded
	buffer := make([]byte, min(size, step+endSize-1)) // a record that starts in one step is whole in it
	for position := int64(0); position < size; position += step {
		chunk := buffer[:min(int64(len(buffer)), size-position)]
		if _, err := src.ReadAt(chunk, position); err != nil {
			return nil, err
		}
		for at := 0; ; at++ {
			next := bytes.Index(chunk[at:], []byte(endMagic))
			at += next
			if next < 0 || at+endSize > len(chunk) {
				break
			}
			directorySize := int64(binary.LittleEndian.Uint32(chunk[at+12:]))
			directoryOffset := int64(binary.LittleEndian.Uint32(chunk[at+16:]))
			length := directoryOffset + directorySize + endSize
			if end := position + int64(at) + endSize; length <= end {
				zips = append(zips, Embedded{Offset: end - length, Size: length})
			}
			if len(zips) > maxEmbedded {
				return nil, fmt.Errorf("it holds more than the limit of %d ZIP files", maxEmbedded)
			}
		}
	}
	return zips, nil
}
