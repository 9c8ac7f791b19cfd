package search

import "github.com/purecuda/purecuda/platforms"

// The ids of faults, which users see and which never change. Each covers several reasons.
const (
	Missing           = "library-missing"
	Corrupt           = "library-corrupt"
	WrongArch         = "library-wrong-arch"
	NoExec            = "library-noexec"
	Refused           = "library-refused"
	DependencyMissing = "dependency-missing"
	DependencyVersion = "dependency-version"
	Mixed             = "libraries-mixed"
	OverrideInvalid   = "override-invalid"
	Unsupported       = "unsupported-platform"
	DriverStub        = "driver-stub"
	DriverMismatch    = "driver-version-mismatch"
	CompatMismatch    = "compat-mismatch"
	WSLLinuxDriver    = "wsl-linux-driver"
	DriverTooOld      = "driver-too-old"
	NoKernelImage     = "no-kernel-image"
)

// A Reason says exactly what is wrong with a file. The doctor's saved reports hold its values.
// The table in wording.go gives each reason's id and sentences, and shows which details of a [Fault] it uses.
type Reason string

// Reasons that a file shows by itself.
const (
	NoFile          Reason = "no-file"
	FolderForbidden Reason = "folder-forbidden"
	NoAPISet        Reason = "no-api-set"
	NotInCache      Reason = "not-in-cache"
	OtherVersion    Reason = "other-version"
	DanglingLink    Reason = "dangling-link"
	LinkLoop        Reason = "link-loop"
	FlattenedLink   Reason = "flattened-link"
	NotALibrary     Reason = "not-a-library"
	LinkMissing     Reason = "link-missing"
	LinkerScript    Reason = "linker-script"
	Malformed       Reason = "malformed"
	Forbidden       Reason = "forbidden"
	Unreadable      Reason = "unreadable"
	OtherPlatform   Reason = "other-platform"
	NeedsNewerCPU   Reason = "needs-newer-cpu"
	TokenInPath     Reason = "token-in-path"
	NoExecMount     Reason = "noexec-mount"
	TooManyImports  Reason = "too-many-imports"
)

// Reasons that are particular to NVIDIA's libraries.
const (
	ToolkitStub        Reason = "toolkit-stub"
	StubOfDriver       Reason = "stub-of-driver"
	AnswersAsStub      Reason = "answers-as-stub"
	LinuxDriverInWSL   Reason = "linux-driver-in-wsl"
	CompatOnDesktop    Reason = "compat-on-desktop"
	CompatTooOld       Reason = "compat-too-old"
	OtherDriverRelease Reason = "other-driver-release"
	NeedsNewerDriver   Reason = "needs-newer-driver"
	DropsGPU           Reason = "drops-gpu"
	OtherInstall       Reason = "other-install"
	OtherInstallLoaded Reason = "other-install-loaded"
	OtherInstallLacks  Reason = "other-install-lacks"
	PartMissing        Reason = "part-missing"
)

// Reasons that concern an import.
const (
	ImportMissing      Reason = "import-missing"
	ImportDangling     Reason = "import-dangling"
	ImportOtherVersion Reason = "import-other-version"
	ImportNotSearched  Reason = "import-not-searched"
	ImportUnnamed      Reason = "import-unnamed"
	ImportUnfit        Reason = "import-unfit"
	ImportForbidden    Reason = "import-forbidden"
	ImportByPath       Reason = "import-by-path"
	ImportRenamed      Reason = "import-renamed"
	OnlyInWorkingDir   Reason = "only-in-working-directory"
	BadOverride        Reason = "bad-override"
	ImportTooOld       Reason = "import-too-old"
	ImportTooNew       Reason = "import-too-new"
	NeedsNewerLibc     Reason = "needs-newer-libc"
	OtherLibc          Reason = "other-libc"
	DebugRuntime       Reason = "debug-runtime"
	RuntimeTooOld      Reason = "runtime-too-old"
	Sanitizer          Reason = "sanitizer"
)

// Reasons for a symbol that nothing in the process has.
const (
	UndefinedSymbol Reason = "undefined-symbol"
	NeedsHost       Reason = "needs-host"
	NotLinked       Reason = "not-linked"
	OtherLinkage    Reason = "other-linkage"
	OtherCXXLibrary Reason = "other-c++-library"
	OtherSignature  Reason = "other-signature"
	RetiredSymbol   Reason = "retired-symbol"
	NewerHeaders    Reason = "newer-headers"
	LikeAnImports   Reason = "like-an-imports"
	PrivateSymbol   Reason = "private-symbol"
	Instrumented    Reason = "instrumented"
)

// Reasons that concern a source, such as a bundle.
const (
	SourceLacks  Reason = "source-lacks"
	SourceFailed Reason = "source-failed"
	NameTaken    Reason = "name-taken"
	LoadedLacks  Reason = "loaded-lacks"
	LoadedTooOld Reason = "loaded-too-old"
	RivalCopy    Reason = "rival-copy"
)

// Reasons for a refusal by the system that the files did not predict.
const (
	SomeImportMissing  Reason = "some-import-missing"
	SomeImportLacks    Reason = "some-import-lacks"
	SomeFileForeign    Reason = "some-file-foreign"
	NoCommit           Reason = "no-commit"
	AddressLimit       Reason = "address-limit"
	InitFailed         Reason = "init-failed"
	InitCrashed        Reason = "init-crashed"
	IllegalInstruction Reason = "illegal-instruction"
	NoOpen             Reason = "no-open"
	StaticTLS          Reason = "static-tls"
	ExecStack          Reason = "executable-stack"
	Unexplained        Reason = "unexplained"
)

// A Fault is a reason not to use a file, with its details. The zero value is none.
type Fault struct {
	Reason Reason
	// LastResort marks a file that may work after all, and is used if no other does.
	LastResort bool
	// SafeToTry marks a fault that the system's loader would report without
	// crashing or blocking, so it may be asked, and has the last word.
	SafeToTry bool

	Name       string            // the import, file or variable concerned
	Symbol     string            // a symbol that is lacking
	Version    string            // a version node that is lacking
	Have, Want string            // what is here and what is needed: versions, platforms or CPU levels
	Other      string            // a second file that the fault involves
	Detail     string            // the words of the file reader, the OS or a source
	Library    platforms.Library // the catalogue's library whose installation would cure it
	CUDA       int               // the CUDA major version that the file needs
	Cause      *Fault            // what is wrong with the file that an override names

	// In is the import that has the fault, if that is not the file itself.
	In *Node
	// Through is the other file of a source that has the fault, or whose imports lead to In.
	Through string
	// SystemSays is the message of the system's loader, if that was asked.
	SystemSays string

	sourceID string // the id that a source gave to its failure
}

// OK reports whether there is no fault.
func (f Fault) OK() bool { return f.Reason == "" }

// Tolerable reports whether the file may be used: it has no fault, or is a last resort.
func (f Fault) Tolerable() bool { return f.OK() || f.LastResort }

// severity orders faults, for choosing the one to report among several.
type severity int

const (
	noFault severity = iota
	lastResort
	untracedSymbol // a fault that is certain of an import may explain it
	safeToTry
	fatal
	wrongBuild // it explains the other faults of the same file
)

func (f Fault) severity() severity {
	switch {
	case f.OK():
		return noFault
	case f.Reason == OtherLibc, f.Reason == DebugRuntime, f.Reason == NeedsNewerLibc:
		return wrongBuild
	case f.LastResort:
		return lastResort
	case f.Reason == UndefinedSymbol, f.Reason == LikeAnImports:
		return untracedSymbol
	case f.SafeToTry:
		return safeToTry
	}
	return fatal
}
