package search

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/purecuda/purecuda/internal/native/binfile"
)

// wording is what users are told of one reason. The message is a clause that does not repeat the file's own path,
// and the fix is the next step. A word in braces stands for a detail: see [Fault.fill] and [Fault.Fix].
type wording struct{ id, message, fix string }

const (
	oneInstall = "take both from one install: {install}"
	loadEarly  = "load it before whatever loads that file, or "
	rebuild    = "build it again, or get another build"
)

var wordings = map[Reason]wording{
	NoFile:          {Missing, "no such file", ""},
	FolderForbidden: {Missing, "this user may not enter its folder", ""},
	NoAPISet:        {Missing, "no such API set", ""},
	NotInCache:      {Missing, "it does not list {want}", ""},
	OtherVersion:    {Missing, "the file is another version than {want}", ""},
	DanglingLink:    {Missing, "the link to {other} leads to no file", "reinstall it"},
	LinkLoop:        {Corrupt, "the link to {other} cannot be followed: {detail}", "reinstall it"},
	FlattenedLink:   {Corrupt, "the file was a link to {other}, and an archive or a copy turned it into text", "{relink}"},
	NotALibrary:     {Corrupt, "{detail}", "{replace}"},
	LinkMissing:     {DependencyMissing, "the link to {other} is missing or broken", "{relink}"},
	LinkerScript: {Corrupt, "the file is a linker script, not a shared library",
		"it is only for the linker, so ask for the file whose name ends in a version, or use the short name"},
	Malformed:     {Corrupt, "{detail}", rebuild},
	Forbidden:     {Refused, "this user may not read the file", "make it readable"},
	Unreadable:    {Refused, "{detail}", ""},
	OtherPlatform: {WrongArch, "the file is a {have}, and this program is for {want}", "use a build for {want}"},
	NeedsNewerCPU: {WrongArch, "the file is built for CPUs of level {want}, and this one is {have}",
		"use a build for {have}"},
	TokenInPath: {Refused, "its path holds {name}, which the system's loader would replace",
		"move it to a path without that"},
	NoExecMount:    {NoExec, "the file lies on a file system mounted noexec", "move it to one that allows execution"},
	TooManyImports: {Corrupt, "the file imports more than {want} libraries", ""},

	ToolkitStub:   {Corrupt, "the file is the CUDA Toolkit's link-time stub, which cannot run anything", ""},
	StubOfDriver:  {DriverStub, "the file is the CUDA Toolkit's link-time stub, which cannot run anything", ""},
	AnswersAsStub: {DriverStub, "the file answers as the CUDA Toolkit's link-time stub does", "install the NVIDIA driver"},
	LinuxDriverInWSL: {WSLLinuxDriver, "the file belongs to a Linux driver, which cannot reach the GPU under WSL",
		"remove the Linux driver packages; WSL takes its driver from Windows"},
	CompatOnDesktop:    {CompatMismatch, "the forward-compatibility driver runs over kernel module {want} only on data-centre GPUs", ""},
	CompatTooOld:       {CompatMismatch, "the forward-compatibility driver {have} is older than kernel module {want}", ""},
	OtherDriverRelease: {DriverMismatch, "the file is of driver {have}, and the loaded kernel module is {want}", "reboot"},
	NeedsNewerDriver:   {DriverTooOld, "the file is for CUDA {cuda}, and the driver supports CUDA {have}", "{update}"},
	DropsGPU:           {NoKernelImage, "the file is for CUDA {cuda}, which does not support this machine's GPU from before Turing", "{install}"},
	OtherInstall:       {Mixed, "it comes from another install than {other}", oneInstall},
	OtherInstallLoaded: {Mixed, "it is already loaded, and comes from another install than {other}", oneInstall},
	OtherInstallLacks:  {Mixed, "it lacks {lack}, so it comes from another install than {other}", oneInstall},
	PartMissing:        {DependencyMissing, "{it} is opened at run time, and was not found", "{install}"},

	ImportMissing:      {DependencyMissing, "{it} was not found", "{get}"},
	ImportDangling:     {DependencyMissing, "the link to {other} leads to no file", "reinstall it"},
	ImportOtherVersion: {DependencyVersion, "{it} was not found; {other} is another version", "{get}"},
	ImportNotSearched: {DependencyMissing, "{it} was not found: {other} lies in a folder that is not searched",
		"{folder}"},
	ImportUnnamed: {DependencyMissing,
		"{it} was not found: {other} does not have that SONAME, so only the system's own search can take it",
		"{system}"},
	ImportUnfit: {DependencyMissing, "{it} was not found, and {other} would not serve: {cause}", ""},
	ImportForbidden: {DependencyMissing, "{it} was not found, and this user may not enter {other} to look for it",
		"let this user enter that folder and those above it, or move the file"},
	ImportByPath: {DependencyMissing, "{it} was not found; no search path applies to an import that is named by a path",
		"link the importer again with -L and -l, or give it the bare file name with patchelf --replace-needed"},
	ImportRenamed: {DependencyMissing, "{it} was not found: this system has it as {other}, and no {name}", "{relink}"},
	OnlyInWorkingDir: {Refused, "only an empty entry in {name} leads to the working directory",
		"name the folder in PURECUDA_PATH if you trust it"},
	BadOverride:    {OverrideInvalid, "{name} names it, and {cause}", "correct or unset {name}"},
	ImportTooOld:   {DependencyVersion, "it lacks {lack}", "{newer}"},
	ImportTooNew:   {DependencyVersion, "it lacks {lack}", "{newer}"},
	NeedsNewerLibc: {DependencyVersion, "it lacks {lack}", "use a build for this system: this one was made for a newer C library"},
	OtherLibc:      {WrongArch, "{it} is the C library of a {have} build, and this system has {want}", "{libc}"},
	DebugRuntime: {DependencyMissing, "{it} is a debug runtime that only Visual Studio installs, so this is a debug build",
		"build it for release, with /MD and not /MDd"},
	RuntimeTooOld: {DependencyVersion, "it is version {have}, older than the compiler of {name}, which is {want}",
		"replace that copy with one of version {want} or later, from the Microsoft Visual C++ Redistributable"},
	Sanitizer: {Refused, "{it} is a sanitizer's runtime, and ends the process unless it is loaded before the program starts",
		"use a build without -fsanitize, or name that runtime in LD_PRELOAD"},

	NeedsHost: {DependencyMissing, "it is a plug-in of {have}, and loads only inside that program",
		"have {have} load it{how}, or get the plain C library that it wraps"},
	NotLinked: {DependencyMissing, "it uses the symbol {symbol}, and was not linked with {other}, which has it",
		"link it again with that library, or open that one first and call MakeGlobal on it"},
	OtherLinkage: {DependencyMissing,
		"it uses the symbol {symbol}, and {other} has that function too, but one is compiled as C and one as C++",
		`declare the function extern "C" wherever C++ code sees it, and build again`},
	OtherCXXLibrary: {DependencyVersion, "it was built with {have}, and its importer calls {name} as built with {want}",
		"use builds of the two that agree, or build the importer again with {have}"},
	OtherSignature: {DependencyVersion, "it has {name} only with other parameters than in the symbol {symbol}",
		"use the release of it that the importer was built with, or build the importer again against this one"},
	RetiredSymbol: {DependencyMissing,
		"it uses the symbol {symbol}, which {other} keeps only for code that was linked with an older release",
		"compile all of it again on this system, its static libraries too, or get a current build"},
	NewerHeaders: {DependencyMissing, "it uses the symbol {symbol}, which belongs to a newer {name} than this system's",
		"compile all of it again on this system, its static libraries too, or get a build for this system"},
	LikeAnImports: {DependencyMissing,
		"no library that it imports has the symbol {symbol}; it takes others of that family from {other}",
		"use the release of that import that it was built with, or link it again with the code that has the symbol"},
	PrivateSymbol: {DependencyVersion, "it uses {symbol}, a private symbol of another release of glibc",
		"get a build for this very system, since a part of glibc works only with the rest of its own release"},
	Instrumented: {DependencyMissing, "it was compiled with a sanitizer, and expects the program to have {symbol}",
		"use a build without -fsanitize"},
	UndefinedSymbol: {DependencyMissing, "no library that it imports has the symbol {symbol}",
		"link it again with the code that has the symbol, or use the imports that it was built with; if it is a plug-in, have its host load it"},

	SourceLacks:  {Missing, "{detail}", ""},
	SourceFailed: {Missing, "{detail}", ""},
	NameTaken: {Mixed, "it needs {want}, but the process has already loaded {other}, another file of the name {name}",
		loadEarly + "ship the same version"},
	LoadedLacks: {Mixed, "{detail} needs {want}, but the process has already loaded {other}, which lacks {lack}",
		loadEarly + "pack it with --private {name}"},
	LoadedTooOld: {Mixed, "{detail} needs {want}, but the process has already loaded {other}, which is version {have}, older than the compiler's {version}",
		loadEarly + "pack it with --private {name}"},
	RivalCopy: {Mixed, "{name} needs {want}, but the system would give it {other}",
		"take that file off the search path, or link the libraries with SONAMEs and no cycle of imports"},

	SomeImportMissing: {DependencyMissing, "a library that it imports is missing", ""},
	SomeImportLacks:   {DependencyVersion, "a library that it imports lacks a function", ""},
	SomeFileForeign:   {WrongArch, "it, or a library that it imports, is not built for this machine", ""},
	NoCommit:          {Refused, "Windows has no memory to commit for it", "enlarge the paging file"},
	AddressLimit: {Refused, "it could not be mapped, and the process may use only {have} of address space",
		"lift that limit, as ulimit -v unlimited does"},
	InitFailed: {Refused, "its start-up code, or that of a library that it imports, failed",
		"all its imports were found, so see what its DllMain and constructors need, or build it again"},
	InitCrashed:        {Refused, "its start-up code, or that of a library that it imports, crashed on a bad address", rebuild},
	IllegalInstruction: {Refused, "its start-up code used an instruction that this CPU does not run: {have}", "use a build for this CPU"},
	NoOpen:             {Refused, "it did not load, and {name} was linked with -z nodlopen", "link it without that"},
	StaticTLS: {Refused, "it did not load, and {name} needs {want} bytes of static TLS, of which a process has little to spare",
		"name it in LD_PRELOAD"},
	ExecStack: {Refused, "it did not load, and {name} asks for an executable stack, which glibc 2.41 and SELinux refuse",
		"link it with -z noexecstack"},
	Unexplained: {Refused, "it did not load", ""},
}

// ID returns the fault's id, or "" for none.
func (f Fault) ID() string { return cmp.Or(f.sourceID, wordings[f.Reason].id) }

// Message says what is wrong. Like [Fault.Fix] it holds paths as they are: pass it through safetext before printing.
func (f Fault) Message() string {
	template, subject := wordings[f.Reason].message, "it"
	var lead, tail string
	if f.Through != "" {
		lead = "it needs " + f.Through + ": "
	}
	if f.In != nil {
		lead += "it needs " + strings.Join(f.In.Chain(), ", which needs ") + ", "
		if f.In.Path == "" {
			subject = "which"
		} else {
			lead += "found at " + f.In.String() + ": "
		}
	}
	switch {
	case (f.Reason == ImportTooOld || f.Reason == ImportTooNew) && f.Other != "":
		template += ", which {other} has"
	case f.Reason == NeedsHost && f.In != nil && f.In.Path == "":
		template = "which is a program: it is a plug-in of that program"
	case f.Reason == NeedsHost && f.Symbol != "":
		template += "; no library that it imports has the symbol {symbol} either"
	}
	if f.SystemSays != "" {
		tail = " (the system says: " + f.SystemSays + ")"
	}
	return lead + f.fill(template, "{it}", subject) + tail
}

// clause is the message in a form that can follow "and".
func (f Fault) clause() string {
	if f.Reason == NoFile {
		return "there is " + f.Message()
	}
	return f.Message()
}

// fill puts the details into a template. More holds further pairs of a word and its text.
func (f Fault) fill(template string, more ...string) string {
	if !strings.Contains(template, "{") {
		return template
	}
	lack, cause := binfile.Lack{Version: f.Version, Symbol: f.Symbol}.String(), ""
	if f.Version != "" && f.Have != "" {
		lack += " (its newest is " + f.Have + ")"
	}
	if f.Cause != nil {
		cause = f.Cause.clause()
	}
	return strings.NewReplacer(append(more,
		"{name}", f.Name, "{symbol}", f.Symbol, "{version}", f.Version, "{have}", f.Have, "{want}", f.Want, "{other}", f.Other,
		"{detail}", f.Detail, "{cuda}", strconv.Itoa(f.CUDA), "{lack}", lack, "{cause}", cause)...).Replace(template)
}

func either(names []string) string { return strings.Join(names, " or ") }
