package diagnosis

import (
	"slices"
	"strings"

	"github.com/purecuda/purecuda/platforms"
)

// BundleUnusable means that a program's bundle is of no use here, for a reason that is no one library's.
const BundleUnusable ID = "bundle-unusable"

// AreaBundle is the area of findings about a bundle as a whole.
const AreaBundle = "Bundle"

// Application describes a program whose bundles were checked whole.
type Application struct {
	// NeedsGPU is false if the program also runs without CUDA.
	NeedsGPU bool `json:"needs_gpu,omitempty"`
	// Libraries and Plugins give the names that the bundled files have in [Facts.Libraries].
	Libraries []string `json:"libraries,omitempty"`
	Plugins   []string `json:"plugins,omitempty"`
	Data      []Data   `json:"data,omitempty"`
	// OtherPlatforms are those of the bundles that have nothing for this one.
	OtherPlatforms []string `json:"other_platforms,omitempty"`
}

// Data is a bundled file or folder that is no library.
type Data struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	Size  int64  `json:"size"`
	// Path is where it was extracted, if it was.
	Path string `json:"path,omitempty"`
	// Damaged reports that the bundle is to blame for a failure, and not the cache.
	Damaged bool `json:"damaged,omitempty"`
}

// Area names the data in steps and findings.
func (d Data) Area() string { return "data " + d.Name }

// GPUOptional reports whether the verdict can be good without CUDA.
func (f *Facts) GPUOptional() bool { return f.Application != nil && !f.Application.NeedsGPU }

func init() { addRule(bundleFindings) }

func bundleFindings(f *Facts) []Finding {
	app := f.Application
	if app == nil || f.Skipped != "" {
		return nil
	}
	var out []Finding
	required := func(lib Library) bool { return lib.Required && lib.Name != DriverName }
	switch {
	case app.OtherPlatforms != nil:
		out = one(found(BundleUnusable, AreaBundle, "a bundle has nothing for %v", platformOf(f)).
			because("it has files for " + strings.Join(app.OtherPlatforms, ", ")).
			cure("get the program's build for this platform, or pack one"))
	case !slices.ContainsFunc(f.Libraries, required):
		out = one(found(BundleUnusable, AreaBundle, "the program has shown the doctor no bundle, so no library of its own was checked").
			because("the doctor sees only the bundles that were added when doctor.Probe ran").
			cure("pass each bundle to loader.AddSource before the call of doctor.Probe").as(Warning))
	}
	for _, d := range app.Data {
		step, failed := f.Failure(d.Area())
		finding := found(BundleUnusable, d.Area(), "the bundled data %s cannot be extracted", d.Name).because(step.Message)
		switch {
		case !failed:
		case d.Damaged:
			finding.Summary = "the bundled data " + d.Name + " is damaged"
			out = append(out, finding.cure(getUndamagedProgram))
		case step.State == Hung:
			out = append(out, finding.cureIf("the disk is only slow", "allow more time"))
		default:
			out = append(out, otherCache(f, finding))
		}
	}
	return out
}

// withoutGPU lowers the findings that only keep CUDA from a program that can do without it.
func withoutGPU(f *Facts, findings []Finding) {
	_, works := f.WorkingDevice()
	absent := !works && (has(findings, NoGPU) || has(findings, UnsupportedPlatform))
	for i, finding := range findings {
		switch {
		case !onlyAffectsCUDA(f, finding):
		case absent:
			findings[i].Severity = Info
		case finding.Severity == Error:
			findings[i].Severity = Warning
		}
	}
}

// onlyAffectsCUDA is true of the driver's faults, and of a library that lacks only the driver, a fitting GPU or a part of CUDA.
func onlyAffectsCUDA(f *Facts, finding Finding) bool {
	if slices.Contains([]string{AreaSystem, AreaGPU, AreaDriver, AreaKernel}, finding.Area) {
		return finding.ID != ProbeSkipped
	}
	if finding.ID == DriverTooOld || finding.ID == NoKernelImage || finding.ID == NVRTCArch {
		return true
	}
	lib := f.Library(finding.Area)
	entry, _ := platforms.Lookup(lib.Name)
	if faulty, ok := lib.faultyImport(); ok {
		if platforms.IsDriverFile(faulty.Name) {
			return true
		}
		entry, _ = platforms.LookupFile(faulty.Name)
	}
	// Where the GPU works, a missing part of CUDA is the program's own fault.
	_, works := f.WorkingDevice()
	missing := finding.ID == LibraryMissing || finding.ID == DependencyMissing
	return !works && missing && (entry.IsToolkit() || entry.IsDriver())
}
