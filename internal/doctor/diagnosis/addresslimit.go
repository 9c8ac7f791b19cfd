package diagnosis

import "github.com/purecuda/purecuda/internal/base/number"

var addressLimitCure = cure{
	advice:   "lift the limit, here or in the settings of the job or service",
	commands: []string{liftAddressLimit},
}

// crashUnderAddressLimit points to ulimit -v. A library that only just fits leaves the process no room for a thread or its heap.
func crashUnderAddressLimit(f *Facts, out Finding) Finding {
	if f.Machine.AddressLimit == 0 || out.ID != LibraryCrashed {
		return out
	}
	lift := addressLimitCure
	lift.condition = "it ran out of memory under ulimit -v"
	return out.because("the process may use only " + number.Memory(f.Machine.AddressLimit).String() + " of address space").with(lift)
}
