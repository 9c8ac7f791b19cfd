package rtc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/purecuda/purecuda/cuda/kernelfile"
	"github.com/purecuda/purecuda/cuda/sys/nvjitlink"
	"github.com/purecuda/purecuda/internal/base/srctext"
	"github.com/purecuda/purecuda/internal/native/search"
	"github.com/purecuda/purecuda/loader"
	"github.com/purecuda/purecuda/platforms"
)

// Relocatable is the flag with which a source may use what other sources define.
const Relocatable = "-rdc=true"

const linkerVariable = "PURECUDA_LIB_NVJITLINK"

// Object is compiled input for the linker.
type Object struct {
	Name string
	Data []byte
	kind nvjitlink.InputType
}

var objectKinds = map[string]nvjitlink.InputType{
	".ptx": nvjitlink.NVJITLINK_INPUT_PTX, ".cubin": nvjitlink.NVJITLINK_INPUT_CUBIN, ".fatbin": nvjitlink.NVJITLINK_INPUT_FATBIN,
	".ltoir": nvjitlink.NVJITLINK_INPUT_LTOIR,
	".o":     nvjitlink.NVJITLINK_INPUT_OBJECT, ".obj": nvjitlink.NVJITLINK_INPUT_OBJECT,
	".a": nvjitlink.NVJITLINK_INPUT_LIBRARY, ".lib": nvjitlink.NVJITLINK_INPUT_LIBRARY,
}

// IsObject reports whether a file's extension marks it as compiled code.
func IsObject(name string) bool { return objectKinds[strings.ToLower(filepath.Ext(name))] != 0 }

// NewObject checks what it can of a file for which [IsObject] holds, since the linker trusts its input.
func NewObject(name string, data []byte) (Object, error) {
	object := Object{name, data, objectKinds[strings.ToLower(filepath.Ext(name))]}
	switch object.kind {
	case nvjitlink.NVJITLINK_INPUT_PTX, nvjitlink.NVJITLINK_INPUT_CUBIN, nvjitlink.NVJITLINK_INPUT_FATBIN:
		file, err := kernelfile.Parse(data)
		if err != nil {
			return object, fmt.Errorf("%q: %w", name, err)
		}
		if object.kind = objectKinds["."+strings.ToLower(file.Format.String())]; file.Format == kernelfile.PTX {
			object.Data = file.Images[0].Bytes() // in the encoding that the linker reads
		}
	default:
		if len(data) == 0 {
			return object, fmt.Errorf("%q is empty", name)
		}
	}
	return object, nil
}

// ErrNoLinkedPTX is the error for a program that can be linked only into cubins.
var ErrNoLinkedPTX = errors.New("a linked program has no PTX if it launches kernels, has compiled input or is built with -G")

var deviceRuntimeCall = srctext.Pattern(`(?m)(^\.extern \.func [^;]*?|Undefined reference to '|Unresolved extern function ')\b(__)?cuda[A-Z]`)

// UsesDeviceRuntime reports whether PTX, or a linker's log, shows a call of the CUDA runtime from a kernel.
func UsesDeviceRuntime(text []byte) bool { return deviceRuntimeCall().Match(text) }

// Link compiles the inputs and links them, and any objects, into one image with nvJitLink.
// The output's symbols are those of the first input's templates. It waits as [Compiler.Compile] does.
func (c *Compiler) Link(ctx context.Context, inputs []*Input, objects []Object, goal Goal) (*Output, error) {
	if _, err := loader.Open("nvjitlink"); err != nil {
		absent := new(loader.Error)
		if errors.As(err, &absent) && absent.ID == search.Missing && os.Getenv(linkerVariable) == "" {
			// The loader's own cure goes by the driver, and the linker must suit NVRTC.
			suited := *absent
			suited.Fix, err = c.installCure("nvjitlink", linkerPackage), &suited
		}
		return nil, fmt.Errorf("linking needs nvJitLink: %w", err)
	}
	flags := inputs[0].Flags
	step, kind := Goal{kernelfile.LTOIR, goal.Target}, nvjitlink.NVJITLINK_INPUT_LTOIR
	debug := slices.ContainsFunc(flags, IsDebug)
	if debug {
		step.Format, kind = kernelfile.PTX, nvjitlink.NVJITLINK_INPUT_PTX
	}
	if goal.Format == kernelfile.PTX && (debug || len(objects) > 0) {
		return nil, ErrNoLinkedPTX
	}

	var compiled []Object
	var all Output
	for i, in := range inputs {
		relocatable := *in
		relocatable.Flags = append(slices.Clone(in.Flags), Relocatable)
		out, err := c.Compile(ctx, &relocatable, step)
		if err != nil {
			return nil, err
		}
		if all.Log += out.Log; i == 0 {
			all.Symbols = out.Symbols
		}
		compiled = append(compiled, Object{in.Texts[0].Name, out.Image, kind})
	}
	out, err := await(ctx, func() (*Output, error) { return c.linkWithRuntime(append(compiled, objects...), flags, goal) })
	if err != nil {
		return nil, err
	}
	all.Image, all.Log = out.Image, all.Log+out.Log
	return &all, nil
}

// linkWithRuntime adds the device runtime only to a program that needs it, since it is large and may be absent.
func (c *Compiler) linkWithRuntime(objects []Object, flags []string, goal Goal) (*Output, error) {
	out, err := c.link(objects, flags, goal)
	if err == nil && goal.Format == kernelfile.PTX && UsesDeviceRuntime(out.Image) {
		return nil, ErrNoLinkedPTX
	}
	failure := new(Error)
	if !errors.As(err, &failure) || !UsesDeviceRuntime([]byte(failure.Log)) {
		return out, err
	}
	path := DeviceRuntime(c.Path)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, failure.Blame(IDDeviceRuntime,
			"a kernel that calls the CUDA runtime needs the static library cudadevrt",
			"give that file to the link, or "+c.installCure("nvrtc", runtimeHeaders))
	}
	return c.link(append(objects, Object{filepath.Base(path), data, nvjitlink.NVJITLINK_INPUT_LIBRARY}), flags, goal)
}

// linkerFlags returns the linker's options for a goal, with those of the compiler's flags that act on the final code.
func linkerFlags(flags []string, goal Goal) []string {
	options := []string{"-arch=" + goal.Target.String()}
	if slices.ContainsFunc(flags, IsDebug) {
		options = append(options, "-g")
	} else {
		options = append(options, "-lto")
	}
	if goal.Format == kernelfile.PTX {
		options = append(options, "-ptx")
	}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(strings.TrimLeft(flag, "-"), "="); name {
		case "maxrregcount":
			options = append(options, "-maxrregcount="+value)
		case "lineinfo", "generate-line-info":
			options = append(options, "-lineinfo")
		case "Xptxas", "ptxas-options":
			options = append(options, "-Xptxas="+value)
		}
	}
	return options
}

// newLinker turns the linker's cache off, to reach which it would start the driver. An early nvJitLink has none.
// A handle that comes with an error must not be destroyed: nvJitLink 12.1 crashes on it.
func newLinker(str *cStrings, options []string) (linker nvjitlink.Handle, err error) {
	err = nvjitlink.Create(&linker, uint32(len(options)+1), str.array(append(options, "-no-cache")))
	if errors.Is(err, nvjitlink.NVJITLINK_ERROR_UNRECOGNIZED_OPTION) {
		err = nvjitlink.Create(&linker, uint32(len(options)), str.array(options))
	}
	return linker, err
}

func (c *Compiler) link(objects []Object, flags []string, goal Goal) (*Output, error) {
	var str cStrings
	defer str.Unpin()
	linker, err := newLinker(&str, linkerFlags(flags, goal))
	if err != nil {
		return nil, c.explainLink(err, objects, goal, "")
	}
	defer nvjitlink.Destroy(&linker) //nolint:errcheck // it fails only for a bad handle
	for _, object := range objects {
		if err == nil {
			str.Pin(&object.Data[0])
			err = nvjitlink.AddData(linker, object.kind, unsafe.Pointer(&object.Data[0]), uint64(len(object.Data)), str.one(object.Name))
		}
	}
	if err == nil {
		err = nvjitlink.Complete(linker)
	}
	log, _ := fetch(linker, nvjitlink.GetErrorLogSize, nvjitlink.GetErrorLog) // the status matters more
	out := &Output{Log: string(bytes.TrimRight(log, "\x00"))}
	if err != nil {
		return nil, c.explainLink(err, objects, goal, out.Log)
	}
	if goal.Format == kernelfile.PTX {
		out.Image, err = fetch(linker, nvjitlink.GetLinkedPtxSize, nvjitlink.GetLinkedPtx)
	} else {
		out.Image, err = fetch(linker, nvjitlink.GetLinkedCubinSize, func(linker nvjitlink.Handle, cubin *byte) error {
			return nvjitlink.GetLinkedCubin(linker, unsafe.Pointer(cubin))
		})
	}
	if err != nil {
		return nil, c.explainLink(err, objects, goal, out.Log)
	}
	return out, nil
}

func (c *Compiler) explainLink(err error, objects []Object, goal Goal, log string) *Error {
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	e := LinkFailure(names, goal, log, err)
	var major, minor uint32
	known := nvjitlink.Version(&major, &minor) == nil // before CUDA 12.3 it cannot tell
	if known && platforms.CUDAVersion(major*1000+minor*10) < c.Version || !known && c.Version >= 12030 {
		return e.Blame(IDLinkerTooOld, "nvJitLink is older than "+c.String(),
			c.installCure("nvjitlink", linkerPackage)+"; if the old one is still found, name the new in "+linkerVariable)
	}
	return e
}

// LinkFailure is [Failure] for a linker's log.
func LinkFailure(names []string, goal Goal, log string, fallback error) *Error {
	e := sumUp("linking", strings.Join(names, ", "), goal.String(), log, fallback)
	e.NeedsLink = false
	return e
}
