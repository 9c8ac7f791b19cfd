// Package binfile reads what a dynamic loader reads from ELF, PE and Mach-O
// files, on any host, without running them.
//
// The standard library's readers go by section headers, which a loadable file
// need not have, and read whole sections, which run to hundreds of megabytes.
// This package follows the loader's own tables and reads a few pages.
package binfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/purecuda/purecuda/platforms"
)

// A Format is a kind of object file.
type Format string

// The formats that this package reads.
const (
	ELF   Format = "ELF"
	PE    Format = "PE"
	MachO Format = "Mach-O"
)

// A File describes a whole shared library. It holds no descriptor.
type File struct {
	Path     string // empty after Parse
	Size     int64
	Format   Format
	Platform platforms.Platform // the architecture is a GOARCH where there is one
	Bits     int
	Slices   []string // every architecture of a universal Mach-O file; the rest describes one

	SOName  string // DT_SONAME, the DLL's export name, or the install name; may be empty
	Imports []Import
	RPath   []string // DT_RPATH, or LC_RPATH; not expanded
	RunPath []string // DT_RUNPATH; not expanded

	Versions []string // the version nodes that an ELF file defines
	Release  string   // a DLL's file version, or a dylib's current version

	Program      bool  // an executable; only OpenProgram returns one
	Stub         bool  // one of NVIDIA's link-time stand-ins, judged by content
	NoDefaultLib bool  // DF_1_NODEFLIB: imports skip the cache and default folders
	NoOpen       bool  // DF_1_NOOPEN: dlopen refuses it
	ExecStack    bool  // it asks for an executable stack
	TLSSize      int64 // the size of its PT_TLS segment

	build   Build       // the part of Built's answer that only the headers give
	source  io.ReaderAt // set by Parse
	table   *symbolTable
	symbols func(*reader) *Symbols
	rename  func(*editor, Renaming) // nil for Mach-O
}

// An Import is a library that a file depends on.
type Import struct {
	Name     string
	Versions []string // the ELF version nodes that it must define
	Optional bool     // delay-loaded or weak: the file loads without it
}

// Symbols are a file's dynamic symbols.
type Symbols struct {
	Exports map[string]bool // without version, or Mach-O's leading underscore
	Needs   []Need          // what loading must bind: not weak or delay-loaded ones

	// Forwards are the DLLs that some of the exports really lie in. No import table lists them.
	Forwards []string

	// versions holds the ELF exports that belong to a version node.
	versions map[string][]symbolVersion
	// weakNeeds are the ELF symbols that the file uses if another library has them.
	weakNeeds []string
}

// A symbolVersion is one definition of a symbol that an ELF file may define several times.
type symbolVersion struct {
	node   string
	hidden bool // it is kept for old importers: name@node, as against name@@node
}

// A Need is a symbol that another library must supply.
type Need struct {
	Name    string // "#12" for a DLL's ordinal, which Exports lists likewise
	Library string // the import that must have it; empty if any may
	Version string
}

// A Problem is a way in which a file is not a shared library.
type Problem int

// The problems that an [Error] reports.
const (
	Empty      Problem = iota + 1
	Cut                // its segments end past the end of the file
	Special            // a folder, FIFO, socket or device
	NotLibrary         // text, an archive, a program, an object file
	Malformed          // its tables contradict themselves
)

// An Error says why a file is not a whole shared library.
type Error struct {
	Problem Problem
	Detail  string  // a clause without the path: "the file is empty"
	Content Content // what the file is instead, if that is known
}

// A Content is something that people mistake for a library.
type Content string

// The contents that have a cure of their own.
const (
	StaticArchive Content = "a static archive"
	LinkerScript  Content = "a linker script"
	LFSPointer    Content = "a Git LFS pointer"
	Compressed    Content = "a compressed archive"
	WebPage       Content = "a web page"
	Executable    Content = "a program"
	DebugInfo     Content = "a library's debug information"
	Folder        Content = "a folder"
)

func notLibrary(content Content) *Error {
	return &Error{NotLibrary, "the file is " + string(content) + ", not a shared library", content}
}

func (e *Error) Error() string { return e.Detail }

// Open reads the library at path. The error is an [*Error], or the system's if
// the file cannot be read. It never blocks on a special file.
func Open(path string) (*File, error) { return OpenFor(path, runtime.GOARCH) }

// OpenFor is [Open] that prefers the slice for arch in a universal file.
func OpenFor(path, arch string) (*File, error) { return library(open(path, arch)) }

// OpenProgram is [Open] that accepts executables too.
func OpenProgram(path string) (*File, error) { return open(path, runtime.GOARCH) }

// Parse is [Open] for bytes that are not in a file. The result keeps r, for Symbols.
func Parse(r io.ReaderAt, size int64) (*File, error) {
	f, err := library(parse(r, size, runtime.GOARCH))
	if err == nil {
		f.source = r
	}
	return f, err
}

func library(f *File, err error) (*File, error) {
	if err == nil && f.Program {
		return nil, notLibrary(Executable)
	}
	return f, err
}

func open(path, arch string) (*File, error) {
	file, size, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := parse(file, size, arch)
	if err != nil {
		return nil, err
	}
	f.Path = path
	return f, nil
}

// OpenRegular opens a file for reading and returns its size. It refuses a
// special file with an [*Error], and neither blocks on one nor opens a device.
func OpenRegular(path string) (*os.File, int64, error) {
	if err := regular(os.Stat(path)); err != nil {
		return nil, 0, err
	}
	// The path may have become a FIFO since.
	file, err := os.OpenFile(path, os.O_RDONLY|nonBlock, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err := regular(info, err); err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func regular(info fs.FileInfo, err error) error {
	if err != nil {
		return err
	}
	var kind string
	switch mode := info.Mode(); {
	case mode.IsDir():
		return &Error{Special, "it is a folder, not a file", Folder}
	case mode&fs.ModeNamedPipe != 0:
		kind = "a named pipe"
	case mode&fs.ModeSocket != 0:
		kind = "a socket"
	case mode&fs.ModeDevice != 0:
		kind = "a device"
	default:
		return nil // including Windows's irregular files, such as those kept in the cloud
	}
	return &Error{Problem: Special, Detail: "it is " + kind + ", not a file"}
}

func parse(src io.ReaderAt, size int64, arch string) (*File, error) {
	if size <= 0 {
		return nil, &Error{Problem: Empty, Detail: "the file is empty"}
	}
	r := newReader(src, size)
	f := &File{Size: size, table: new(symbolTable)}
	head := r.bytes(0, min(uint64(size), 512))
	switch format := FormatOf(head); {
	case r.err != nil:
	case format == ELF:
		readELF(r, f)
	case format == PE:
		readPE(r, f)
	case isUniversal(head):
		readUniversal(r, f, arch)
	case format == MachO:
		readMachO(r, f, 0)
	default:
		return nil, notLibrary(describe(head))
	}
	if r.err != nil {
		return nil, r.err
	}
	return f, nil
}

// FormatOf tells a file's format from its first four bytes. It returns "" for a file that is no program or library.
func FormatOf(head []byte) Format {
	switch {
	case hasMagic(head, "\x7fELF"):
		return ELF
	case hasMagic(head, "MZ"):
		return PE
	case hasMagic(head, "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe"), isUniversal(head):
		return MachO
	}
	return ""
}

// isUniversal reports whether head starts a file that holds a Mach-O file for each of several CPUs.
func isUniversal(head []byte) bool { return hasMagic(head, "\xca\xfe\xba\xbe", "\xca\xfe\xba\xbf") }

func hasMagic(head []byte, magics ...string) bool {
	return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

// describe names what people mistake for a library.
func describe(head []byte) Content {
	has := func(s string) bool { return bytes.Contains(head, []byte(s)) }
	switch {
	case hasMagic(head, "!<arch>"):
		return StaticArchive
	case has("git-lfs"):
		return LFSPointer
	case has("GNU ld script"), has("INPUT("), has("INPUT ("), has("GROUP ("):
		return LinkerScript
	case hasPrefix(string(bytes.TrimSpace(head)), "<!doctype html", "<html", "<?xml"):
		return WebPage
	case hasMagic(head, "\x1f\x8b", "PK\x03\x04", "\xfd7zXZ", "\x28\xb5\x2f\xfd"):
		return Compressed
	case len(bytes.Trim(head, "\x00")) == 0:
		return "zeros"
	case !has("\x00"):
		return "text"
	}
	return "data of an unknown kind"
}

// symbolTable keeps the result of [File.Symbols], since one file is compared with many.
type symbolTable struct {
	once    sync.Once
	symbols *Symbols
	err     error
}

// Symbols returns the dynamic symbol table, which the caller must not change.
// The first call opens the file again to read it.
func (f *File) Symbols() (*Symbols, error) {
	f.table.once.Do(func() { f.table.symbols, f.table.err = f.readSymbols() })
	return f.table.symbols, f.table.err
}

// ForgetSymbols frees the table that [File.Symbols] keeps. Nothing else may be using f, which may be nil.
func (f *File) ForgetSymbols() {
	if f != nil {
		*f.table = symbolTable{}
	}
}

func (f *File) readSymbols() (*Symbols, error) {
	r, done, err := f.reopen()
	if err != nil {
		return nil, err
	}
	defer done()
	s := f.symbols(r)
	if r.err != nil {
		return nil, r.err
	}
	return s, nil
}

// reopen returns a reader for the file's large tables, and a function that closes it.
func (f *File) reopen() (r *reader, done func(), err error) {
	src, done := f.source, func() {}
	if src == nil {
		file, _, err := OpenRegular(f.Path)
		if err != nil {
			return nil, nil, err
		}
		src, done = file, func() { file.Close() }
	}
	r = newReader(src, f.Size)
	r.budget = symbolBudget
	return r, done, nil
}

// Exports reports whether the file exports every one of names.
func (f *File) Exports(names ...string) bool {
	s, err := f.Symbols()
	for _, name := range names {
		if err != nil || !s.Exports[name] {
			return false
		}
	}
	return true
}

// archName returns the GOARCH for a machine number, or spells the number out.
func archName[K ~uint16 | ~uint32](names map[K]string, machine K) string {
	return cmp.Or(names[machine], fmt.Sprintf("machine-%#x", uint32(machine)))
}

var le = binary.LittleEndian
