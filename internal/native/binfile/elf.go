package binfile

import (
	"debug/elf"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"

	"github.com/purecuda/purecuda/platforms"
)

// elfFile is what symbol look-ups need after the headers are read.
type elfFile struct {
	order    binary.ByteOrder
	word     uint64
	loads    segments
	tags     map[elf.DynTag]uint64
	strtab   uint64
	needed   []uint64          // the index in the string table of each import's name
	required map[uint64]Need   // by version index
	defined  map[uint64]string // the file's own version nodes, by version index
}

func readELF(r *reader, f *File) {
	e := &elfFile{
		order: le, word: 8,
		tags: map[elf.DynTag]uint64{}, required: map[uint64]Need{}, defined: map[uint64]string{},
	}
	class, data := elf.Class(r.uint(elf.EI_CLASS, 1)), elf.Data(r.uint(elf.EI_DATA, 1))
	if class == elf.ELFCLASS32 {
		e.word = 4
	}
	if data == elf.ELFDATA2MSB {
		e.order = binary.BigEndian
	}
	if class != elf.ELFCLASS32 && class != elf.ELFCLASS64 || data != elf.ELFDATA2LSB && data != elf.ELFDATA2MSB {
		r.malformed("its ELF header is invalid")
	}
	r.order = e.order
	f.Format, f.Bits, f.symbols, f.rename = ELF, int(e.word*8), e.symbols, e.rename
	f.Platform = elfPlatform(elf.OSABI(r.uint(elf.EI_OSABI, 1)), elf.Machine(r.u16(18)), class, data)
	switch elf.Type(r.u16(16)) {
	case elf.ET_DYN:
	case elf.ET_EXEC:
		f.Program = true
	default:
		r.fail(NotLibrary, "the file is an ELF object or core dump, not a shared library")
	}
	dynamic := e.readSegments(r, f)
	if dynamic.size == 0 {
		// objcopy --only-keep-debug leaves the segment, with no bytes.
		if !f.Program && dynamic.addr != 0 && r.err == nil {
			r.err = notLibrary(DebugInfo)
		}
		if !f.Program {
			r.fail(NotLibrary, "the file has no dynamic section, so it is not a shared library")
		}
		return
	}
	e.readDynamic(r, f, dynamic)
	e.readVersions(r, f)
	f.Stub = r.err == nil && e.isStub(r, f)
}

func elfPlatform(abi elf.OSABI, machine elf.Machine, class elf.Class, data elf.Data) platforms.Platform {
	p := platforms.Platform{OS: "linux", Arch: archName(map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm", elf.EM_PPC64: "ppc64",
		elf.EM_PPC: "ppc", elf.EM_RISCV: "riscv64", elf.EM_S390: "s390x", elf.EM_LOONGARCH: "loong64", elf.EM_MIPS: "mips",
	}, machine)}
	wide := strings.HasSuffix(p.Arch, "64")
	switch {
	case wide && class == elf.ELFCLASS32:
		p.Arch += "p32"
	case machine == elf.EM_PPC64 && data == elf.ELFDATA2LSB:
		p.Arch += "le"
	case wide && machine != elf.EM_PPC64 && data == elf.ELFDATA2MSB:
		p.Arch += "be"
	}
	switch abi {
	case elf.ELFOSABI_FREEBSD:
		p.OS = "freebsd"
	case elf.ELFOSABI_NETBSD:
		p.OS = "netbsd"
	case elf.ELFOSABI_OPENBSD:
		p.OS = "openbsd"
	case elf.ELFOSABI_SOLARIS:
		p.OS = "solaris"
	}
	return p
}

// readSegments checks that all that would be mapped is there, and returns PT_DYNAMIC.
func (e *elfFile) readSegments(r *reader, f *File) (dynamic segment) {
	w := e.word
	table, entrySize, count := r.uint(24+w, w), r.u16(30+3*w), r.u16(32+3*w)
	if count > maxSegments || count > 0 && entrySize != 8+6*w {
		r.malformed("its program headers are invalid")
	}
	// With no PT_GNU_STACK, x86 assumes the worst.
	f.ExecStack = f.Platform.Arch == "amd64" || f.Platform.Arch == "386"
	for i := uint64(0); i < count && r.err == nil; i++ {
		at := table + i*entrySize
		s := segment{off: r.uint(at+w, w), addr: r.uint(at+2*w, w), size: r.uint(at+4*w, w)}
		flags := at + 4
		if w == 4 {
			flags = at + 24
		}
		switch elf.ProgType(r.u32(at)) {
		case elf.PT_LOAD:
			if s.size > 0 && r.within(s.off, s.size) {
				e.loads = append(e.loads, s)
			}
			if s.size > 0 && (s.addr-s.off)%pageSize != 0 {
				r.malformed("a segment's place in the file is not aligned with its address, " +
					"as happens when strip and patchelf both edit a library")
			}
		case elf.PT_GNU_PROPERTY:
			if f.Platform.Arch == "amd64" {
				probe := *r // the library loads with a broken note
				f.build.CPULevel = cpuLevel(&probe, s)
			}
		case elf.PT_DYNAMIC:
			dynamic = s
		case elf.PT_TLS:
			f.TLSSize = int64(min(r.uint(at+5*w, w), 1<<62))
		case elf.PT_GNU_STACK:
			f.ExecStack = elf.ProgFlag(r.u32(flags))&elf.PF_X != 0
		}
	}
	return dynamic
}

// cpuLevel reads the x86-64 level that a GNU property note says the code needs.
func cpuLevel(r *reader, note segment) string {
	const (
		noteHeader = 16         // three words and the name "GNU"
		isaNeeded  = 0xc0008002 // GNU_PROPERTY_X86_ISA_1_NEEDED: bit 0 is the baseline, bit 1 is v2, and so on
	)
	for at := note.off + noteHeader; at-note.off < note.size && r.err == nil; {
		kind, size := r.u32(at), r.u32(at+4)
		if level := bits.Len64(r.u32(at+8) & 0xf); kind == isaNeeded && level > 1 {
			return "x86-64-v" + strconv.Itoa(level)
		}
		at += 8 + (size+7)&^7
	}
	return ""
}

func (e *elfFile) readDynamic(r *reader, f *File, dynamic segment) {
	start := e.loads.offset(r, dynamic.addr)
	for at := start; at-start < dynamic.size; at += 2 * e.word {
		tag, value := elf.DynTag(r.uint(at, e.word)), r.uint(at+e.word, e.word)
		if tag == elf.DT_NULL {
			break
		}
		if tag == elf.DT_NEEDED {
			e.needed = append(e.needed, value)
		}
		e.tags[tag] = value
	}
	if e.tags[elf.DT_STRTAB] == 0 || e.tags[elf.DT_SYMTAB] == 0 {
		r.malformed("its dynamic section is blank")
	}
	e.strtab = e.loads.offset(r, e.tags[elf.DT_STRTAB])
	for _, name := range e.needed {
		f.Imports = append(f.Imports, Import{Name: e.string(r, name)})
	}
	if name, ok := e.tags[elf.DT_SONAME]; ok {
		f.SOName = e.string(r, name)
	}
	if list, ok := e.tags[elf.DT_RPATH]; ok {
		f.RPath = strings.Split(e.string(r, list), ":")
	}
	if list, ok := e.tags[elf.DT_RUNPATH]; ok {
		f.RunPath = strings.Split(e.string(r, list), ":")
	}
	flags1 := elf.DynFlag1(e.tags[elf.DT_FLAGS_1])
	f.Program = f.Program || flags1&elf.DF_1_PIE != 0
	f.NoDefaultLib = flags1&elf.DF_1_NODEFLIB != 0
	f.NoOpen = flags1&elf.DF_1_NOOPEN != 0
}

func (e *elfFile) string(r *reader, index uint64) string {
	if size, ok := e.tags[elf.DT_STRSZ]; ok && index >= size {
		r.malformed("a name lies outside the string table")
	}
	return r.string(e.strtab + index)
}

// chain visits a list whose records hold, at link, the distance to the next one.
func chain(r *reader, at, link uint64, visit func(at uint64)) {
	for r.err == nil {
		visit(at)
		next := r.u32(at + link)
		if next == 0 {
			return
		}
		at += next
	}
}

func (e *elfFile) readVersions(r *reader, f *File) {
	const base, weak = 1, 2 // VER_FLG_BASE, VER_FLG_WEAK
	if addr := e.tags[elf.DT_VERDEF]; addr != 0 {
		chain(r, e.loads.offset(r, addr), 16, func(def uint64) {
			if r.u16(def+2)&base == 0 {
				node := e.string(r, r.u32(def+r.u32(def+12)))
				f.Versions = append(f.Versions, node)
				e.defined[r.u16(def+4)] = node
			}
		})
	}
	versions := map[string][]string{}
	if addr := e.tags[elf.DT_VERNEED]; addr != 0 {
		chain(r, e.loads.offset(r, addr), 12, func(need uint64) {
			file := e.string(r, r.u32(need+4))
			chain(r, need+r.u32(need+8), 12, func(aux uint64) {
				version := e.string(r, r.u32(aux+8))
				e.required[r.u16(aux+6)] = Need{Library: file, Version: version}
				if r.u16(aux+4)&weak == 0 {
					versions[file] = append(versions[file], version)
				}
			})
		})
	}
	for i := range f.Imports {
		f.Imports[i].Versions = versions[f.Imports[i].Name]
	}
}

// symbolCount finds the length of the symbol table, which only the hash tables tell.
func (e *elfFile) symbolCount(r *reader) uint64 {
	if addr := e.tags[elf.DT_HASH]; addr != 0 {
		return r.u32(e.loads.offset(r, addr) + 4)
	}
	if e.tags[elf.DT_GNU_HASH] == 0 {
		return 0
	}
	table := e.loads.offset(r, e.tags[elf.DT_GNU_HASH])
	count, first := r.u32(table), r.u32(table+4)
	buckets := table + 16 + r.u32(table+8)*e.word
	var last uint64
	for i := uint64(0); i < count && r.err == nil; i++ {
		last = max(last, r.u32(buckets+4*i))
	}
	if last < first {
		return first
	}
	for r.u32(buckets+4*count+4*(last-first))&1 == 0 && r.err == nil {
		last++
	}
	return last + 1
}

type elfSymbol struct {
	index, value uint64
	infoAt       uint64 // where its binding and type lie in the file
	name         string
	bind         elf.SymBind
	defined      bool
}

func (e *elfFile) eachSymbol(r *reader, visit func(elfSymbol)) {
	size, info, value := uint64(24), uint64(4), uint64(8)
	if e.word == 4 {
		size, info, value = 16, 12, 4
	}
	table, count := e.loads.offset(r, e.tags[elf.DT_SYMTAB]), e.symbolCount(r)
	for i := uint64(1); i < count && r.err == nil; i++ {
		at := table + i*size
		visit(elfSymbol{
			index: i, infoAt: at + info, value: r.uint(at+value, e.word), name: e.string(r, r.u32(at)),
			bind: elf.ST_BIND(uint8(r.uint(at+info, 1))), defined: r.u16(at+info+2) != 0,
		})
	}
}

// versionOf returns a symbol's version index, which is 0 in a file without versions.
func (e *elfFile) versionOf(r *reader, sym elfSymbol) (index uint64, hidden bool) {
	const hiddenBit = 0x8000
	addr := e.tags[elf.DT_VERSYM]
	if addr == 0 {
		return 0, false
	}
	entry := r.u16(e.loads.offset(r, addr) + 2*sym.index)
	return entry &^ hiddenBit, entry&hiddenBit != 0
}

func (e *elfFile) symbols(r *reader) *Symbols {
	r.order = e.order
	s := &Symbols{Exports: map[string]bool{}, versions: map[string][]symbolVersion{}}
	e.eachSymbol(r, func(sym elfSymbol) {
		if sym.name == "" || sym.bind == elf.STB_LOCAL {
			return
		}
		index, hidden := e.versionOf(r, sym)
		switch {
		case sym.defined:
			s.Exports[sym.name] = true
			if node := e.defined[index]; node != "" {
				s.versions[sym.name] = append(s.versions[sym.name], symbolVersion{node, hidden})
			}
		case sym.bind != elf.STB_WEAK:
			need := e.required[index]
			need.Name = sym.name
			s.Needs = append(s.Needs, need)
		default:
			s.weakNeeds = append(s.weakNeeds, sym.name)
		}
	})
	return s
}
