package archive

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/native/binfile"
)

// maxDirectory bounds the bytes read as the ZIP's directory, and so the memory that it takes.
const maxDirectory = 1 << 20

// The record that ends a ZIP file with no comment.
const (
	endMagic = "PK\x05\x06"
	endSize  = 22
)

// Reader is an open bundle. It is safe for concurrent use; its Manifest must not be changed.
type Reader struct {
	*Manifest
	src     io.ReaderAt
	data    []byte   // the whole bundle, if it is in memory
	file    *os.File // if it is not
	entries map[string]*zip.File
}

// Open reads the manifest of the bundle in data. It keeps data and does not copy it.
func Open(data []byte) (*Reader, error) {
	r := &Reader{src: bytes.NewReader(data), data: data}
	if err := r.init(int64(len(data))); err != nil {
		return nil, err
	}
	return r, nil
}

// OpenFile reads the manifest of the bundle at path, which stays open until Close.
func OpenFile(path string) (*Reader, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", safetext.Line(path))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{src: f, file: f}
	info, err := f.Stat()
	if err == nil {
		err = r.init(info.Size())
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", safetext.Line(path), err)
	}
	return r, nil
}

// Close releases the file, if there is one. Closing twice is harmless.
func (r *Reader) Close() error {
	if r.file != nil {
		if err := r.file.Close(); !errors.Is(err, os.ErrClosed) {
			return err
		}
	}
	return nil
}

func (r *Reader) init(size int64) error {
	if err := r.readDirectory(size); err != nil {
		return err
	}
	data, err := r.readSmall(manifestName, maxManifestSize)
	if err != nil {
		return err
	}
	r.Manifest, err = parseManifest(data)
	if err != nil {
		return err
	}
	sizes := map[string]int64{manifestName: int64(len(data))}
	for _, f := range r.Files {
		sizes[f.entry()] = f.Packed
	}
	for _, d := range r.Data {
		sizes[d.entry()] = d.Packed
	}
	for name := range sizes {
		e := r.entries[name]
		if e != nil && name != manifestName && (e.Method != zip.Store || e.CompressedSize64 != e.UncompressedSize64) {
			return corrupt("%s was compressed a second time; the ZIP must store it as it is", name)
		}
	}
	for _, l := range r.Licenses {
		sizes[l.Path()] = l.Size
	}
	for name, want := range sizes {
		if e := r.entries[name]; e == nil {
			return corrupt("the manifest lists %s, which the ZIP lacks", name)
		} else if e.UncompressedSize64 != uint64(want) {
			return corrupt("%s has %d bytes, but the manifest says %d", name, e.UncompressedSize64, want)
		}
	}
	for name := range r.entries {
		if _, ok := sizes[name]; !ok {
			return corrupt("the ZIP holds %.200q, which the manifest does not list", name)
		}
	}
	return nil
}

func (r *Reader) readDirectory(size int64) error {
	if err := checkEnd(r.src, size); err != nil {
		return err
	}
	metered := &meter{ReaderAt: r.src, on: true}
	z, err := zip.NewReader(metered, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names get a clearer error later
		return corrupt("the ZIP's directory: %v", err)
	}
	metered.on = false
	r.entries = make(map[string]*zip.File, len(z.File))
	for _, e := range z.File {
		if folder, ok := strings.CutSuffix(e.Name, "/"); ok && CheckPath(folder) == nil {
			continue
		}
		if r.entries[e.Name] != nil {
			return corrupt("the ZIP holds %.200q twice", e.Name)
		}
		r.entries[e.Name] = e
	}
	return nil
}

// checkEnd tells a cut bundle from some other file. It also vets the count of
// entries in a ZIP64 directory, for which archive/zip would reserve memory.
func checkEnd(src io.ReaderAt, size int64) error {
	const locatorSize = 20
	at := func(offset int64, n int) []byte {
		buf := make([]byte, n)
		_, _ = src.ReadAt(buf, offset) // what cannot be read stays zero and matches nothing
		return buf
	}
	end := at(size-endSize, endSize)
	if !bytes.HasPrefix(end, []byte(endMagic)) {
		switch head := at(0, 24); {
		case size == 0:
			return corrupt("it is empty")
		case bytes.HasPrefix(head, []byte("PK\x03\x04")):
			return corrupt("it is cut short or was added to: its %d bytes do not end with a ZIP directory", size)
		case bytes.HasPrefix(head, []byte("version https://git-lfs")):
			return corrupt("it is a Git LFS pointer, not the file itself; run `git lfs pull`")
		case binfile.FormatOf(head) != "":
			return ErrProgram
		}
		return corrupt("it is not a ZIP file")
	}
	if locator := at(size-endSize-locatorSize, locatorSize); bytes.HasPrefix(locator, []byte("PK\x06\x07")) {
		record := at(int64(binary.LittleEndian.Uint64(locator[8:])), 40)
		if n := binary.LittleEndian.Uint64(record[32:]); n > 2*MaxEntries {
			return corrupt("%d files are over the limit of %d", n, MaxEntries)
		}
	}
	return nil
}

// meter fails once it has passed on maxDirectory bytes.
type meter struct {
	io.ReaderAt
	on   bool
	read int
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	if m.on {
		m.read += len(p)
		if m.read > maxDirectory {
			return 0, fmt.Errorf("over the limit of %d MiB", maxDirectory>>20)
		}
	}
	return m.ReaderAt.ReadAt(p, offset)
}

func (r *Reader) readSmall(name string, limit uint64) ([]byte, error) {
	e := r.entries[name]
	if e == nil {
		return nil, corrupt("the ZIP has no %s", name)
	}
	if e.UncompressedSize64 > limit {
		return nil, corrupt("%s has %d bytes, over the limit of %d", name, e.UncompressedSize64, limit)
	}
	var buf bytes.Buffer
	buf.Grow(int(e.UncompressedSize64) + bytes.MinRead)
	err := copyEntry(&buf, e)
	return buf.Bytes(), err
}

// copyEntry has archive/zip check the entry's size and CRC.
func copyEntry(w io.Writer, e *zip.File) error {
	content, err := e.Open()
	if err == nil {
		defer content.Close()
		_, err = io.Copy(w, content)
	}
	if err != nil {
		return corrupt("%s: %v", e.Name, err)
	}
	return nil
}

// ReadLicense returns the checked text of a licence.
func (r *Reader) ReadLicense(l *License) ([]byte, error) {
	text, err := r.readSmall(l.Path(), MaxLicenseSize)
	if err == nil && sha256.Sum256(text) != l.SHA256 {
		return nil, corrupt("%s has the wrong SHA-256 hash", l.Path())
	}
	return text, err
}
