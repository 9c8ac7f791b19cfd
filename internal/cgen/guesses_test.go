package cgen_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/purecuda/purecuda/internal/cgen"
	"github.com/purecuda/purecuda/internal/cgen/cdecl"
	"github.com/purecuda/purecuda/internal/testing/ctarget"
)

// asksTheSystem tests the system's macros in the ways that libuv, ZeroMQ and Tcl do.
const asksTheSystem = `#ifndef SO_LIB_H
#define SO_LIB_H 1
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#if defined(O_CREAT)
#define CREATE O_CREAT
#else
#define CREATE 0
#endif
#ifndef ENOTSUP
#define ENOTSUP 156384713
#endif
enum { UNSUPPORTED = ENOTSUP };
#if 0
#elif defined(__linux__) && \
      defined(SO_REUSEPORT) /* not SO_DEBUG */
#define REUSE SO_REUSEPORT
#define HAVE_REUSE
#else
#define REUSE 0
#endif
#define REUSE_TOO (REUSE + 1)
static const int reuse = REUSE;
enum option { FIRST = REUSE_TOO, SECOND };
enum { THIRD = SECOND + 1 };
struct socket {
	int fd;
#ifdef HAVE_REUSE
	int reused;
#endif
};
#ifndef NSIG
#define NSIG 32
#endif
struct handlers { void *each[NSIG]; };
typedef char flags[NSIG];
#define MSG_OURS 3
#ifdef MSG_OURS
struct plain { int a[MSG_OURS]; };
#endif
#endif
`

func leftOutNames(result *cgen.Result) []string {
	names := map[string]bool{}
	for _, o := range result.LeftOut {
		names[o.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func TestNothingDependsOnAMacroThatTheStandInsLack(t *testing.T) {
	cfg := config(writeFile(t, t.TempDir(), "x.h", asksTheSystem), "linux/amd64")
	leftOut := func() []string {
		result, err := cgen.Generate(t.Context(), cfg)
		must(t, err)
		if got := string(result.Files["x.go"]); !strings.Contains(got, "= 64\n") || !strings.Contains(got, "= 95\n") {
			t.Errorf("got\n%s\nwant CREATE = 64 and UNSUPPORTED = 95", got)
		}
		for _, o := range result.LeftOut {
			if !strings.Contains(o.Reason, "SO_REUSEPORT") && !strings.Contains(o.Reason, "NSIG") {
				t.Errorf("got %v, want the system's macro in the reason", o)
			}
		}
		return leftOutNames(result)
	}
	want := []string{
		"FIRST", "NSIG", "REUSE", "REUSE_TOO", "SECOND", "THIRD",
		"enum option", "flags", "reuse", "struct handlers", "struct socket", "the branch up to line 31",
	}
	if got := leftOut(); !slices.Equal(got, want) {
		t.Errorf("left out %q, want %q", got, want)
	}
	for _, compiler := range ctarget.GCCs {
		if compiler.OS == "linux" {
			t.Run(compiler.Name, func(t *testing.T) { checkLayouts(t, compiler, cfg) })
		}
	}
	cfg.Defines = []string{"SO_REUSEPORT=15", "NSIG=65"}
	if got := leftOut(); len(got) > 0 {
		t.Errorf("with -D, left out %q, want nothing", got)
	}
}

// In each header, ~ is a line break, and TIOCGWINSZ is a macro that only the real sys/ioctl.h has.
// The names that end in _out must be left out, and those that end in _in must be bound.
func TestHowADoubtSpreads(t *testing.T) {
	for name, header := range map[string]string{
		"prototype": "#ifdef TIOCGWINSZ~long f_out(long);~#else~int f_out(int);~#endif~int g_in(void);",
		"arithmetic on &&": "int a_in;~#if (3 && 2) == 1~#define A_out 1~#else~#define A_out 2~#endif~" +
			"#if (3 && 2) || 0~int b_in;~#endif",
		"variable": "int a_in;~#ifdef TIOCGWINSZ~long~#else~int~#endif~v_out;~int b_in;",
		"prefix":   "int a_in;~#ifdef TIOCGWINSZ~unsigned~#endif~int v_out;~int b_in;",
		"between":  "int a_in;~#ifdef TIOCGWINSZ~int absent;~#endif~int b_in;",
		"after code": "static inline int one(void) { return 1; }~static inline int two(void) { return 2; }~int a_in;~" +
			"#ifndef TIOCGWINSZ~int b_out;~#endif~int c_in;",
		"whole declaration": "#ifdef TIOCGWINSZ~#define D(x) typedef long x;~#else~#define D(x) typedef int x;~#endif~" +
			"int a_in;~D(t_out)~void f_out(t_out);~void g_in(t_out *);",
		"function type":   "#ifndef TIOCGWINSZ~typedef int fn_out(int);~#endif~fn_out f_out;",
		"through a macro": "#define ASK TIOCGWINSZ~#if ASK~#define A_out 1~#else~#define B_out 1~#endif",
		"pasted": "#ifndef TIOCGWINSZ~#define N_out 1~#endif~#define P(x) N_##x~" +
			"typedef char t_out[P(out)];",
		"undefined later": "#ifndef TIOCGWINSZ~#define N 1~#endif~typedef char t_out[N];~#undef N~" +
			"#define N 2~typedef char u_in[N];",
		"redefined": "#define N_out 1~#ifdef TIOCGWINSZ~#undef N_out~#define N_out 2~#endif~" +
			"typedef char t_out[N_out];",
		"included": "#ifndef TIOCGWINSZ~#include \"other.h\"~#endif~typedef char t_out[OTHER_out];",
		"not included": "#ifdef TIOCGWINSZ~#include \"other.h\"~#endif~#ifndef OTHER_out~" +
			"#define A_out 1~#endif",
		"packing": "struct a_in { char c; int i; };~#ifdef TIOCGWINSZ~#pragma pack(1)~#endif~" +
			"struct b_out { char c; int i; };",
		"sizeof": "#ifndef TIOCGWINSZ~typedef int t_out;~#endif~struct s_out { t_out x; };~" +
			"typedef char u_out[sizeof(struct s_out)];",
		"enum ahead": "typedef enum e e_out;~enum e {~#ifdef TIOCGWINSZ~EXTRA,~#endif~LAST_out };",
		"second name": "int a_in(void), b_in(void);~#ifdef TIOCGWINSZ~#define f_out a_in~#else~" +
			"#define f_out b_in~#endif",
		"layout word": "#ifdef TIOCGWINSZ~#define A __attribute__((aligned(16)))~#else~#define A~" +
			"#endif~struct s_out { A int i; };",
		"chosen attribute": "#ifdef TIOCGWINSZ~#define A(x) __attribute__((x))~#else~#define A(x)~" +
			"#endif~struct A(packed) s_out { int i; };",
		"decoration": "#ifdef TIOCGWINSZ~#define A extern __attribute__((cold))~#else~#define A~" +
			"#endif~A int f_in(void);",
		"decided": "#if defined(_AIX) && defined(TIOCGWINSZ)~#else~int a_in;~#endif~" +
			"#if TIOCGWINSZ || __GNUC__ >= 4~int b_in;~#endif~" +
			"#if 0~#ifdef TIOCGWINSZ~#define C~#endif~#endif~#ifndef C~int c_in;~#endif",
		"in a comment": "/*~#ifdef TIOCGWINSZ~*/ int a_in;~// \\~#endif~int b_in;",
		"not really had": "#ifdef INT64_MAX~int a_out;~#endif~#include <stdint.h>~#ifdef INT64_MAX~" +
			"int b_in;~#endif",
		"has_include": "#if __has_include(<sys/epoll.h>)~#else~int a_out;~#endif~" +
			"#if __has_include(<stdio.h>)~int b_in;~#endif",
		"has_builtin":   "#if !defined(__has_builtin)~#define A_out 0~#endif",
		"has_attribute": "#if __has_attribute(vector_size) && !__has_attribute(overloadable)~int a_in;~#endif",
		"processor": "#if defined(__SSE2__) && !defined(__AVX__)~int a_in;~#endif~" +
			"#ifndef __FXSR__~int b_out;~#endif",
		"place and time": "#if defined(__TIMESTAMP__) && defined(__COUNTER__) && defined(__DATE__)~int a_in;~#endif~" +
			"#if defined(__FILE_NAME__) && defined(__BASE_FILE__)~int b_in;~#endif~#if !__INCLUDE_LEVEL__~int c_out;~#endif~" +
			"#define A_out __TIMESTAMP__~#define B_out __LINE__~#define C_out __FILE_NAME__",
		"elifdef": "#if 0~#elifndef __linux__~#elifdef __linux__~int a_in;~#endif",
		"asked for more": "#ifndef F_SETPIPE_SZ~int a_in;~#endif~#define _GNU_SOURCE~" +
			"#include <fcntl.h>~#ifndef F_SETPIPE_SZ~int b_out;~#endif",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeFile(t, dir, "other.h", "#define OTHER_out 3\n")
			path := writeFile(t, dir, "x.h", "#include <sys/ioctl.h>\n"+strings.ReplaceAll(header, "~", "\n"))
			result, err := cgen.Generate(t.Context(), config(path, "linux/amd64"))
			must(t, err)
			code, list, _ := strings.Cut(string(result.Files["x.go"]), "// Left out:")
			for _, name := range regexp.MustCompile(`\w+_(in|out)\b`).FindAllString(header, -1) {
				listed := strings.Contains(list, " "+name+": it depends on")
				if want := strings.HasSuffix(name, "_out"); listed != want || !want && !strings.Contains(code, name) {
					t.Fatalf("%s: got listed = %v, want %v and bound otherwise; the list is%s", name, listed, want, list)
				}
			}
		})
	}
}

// A header here tests every macro that a compiler has, with one system header or with none.
// Whatever is bound from it must be what the compiler sees.
func TestNoMacroOfTheSystemCountsAsUndefined(t *testing.T) {
	ctarget.NeedHost(t)
	headers := map[string]string{
		"linux": "sys/ioctl.h termios.h signal.h", "darwin": "sys/ioctl.h termios.h signal.h", "windows": "windows.h",
	}
	for _, compiler := range systemCompilers() {
		t.Run(compiler.Name, func(t *testing.T) {
			includes := "#include <" + strings.ReplaceAll(headers[compiler.OS], " ", ">\n#include <") + ">\n"
			all := macroNames(t, compiler, includes+"#if !__APPLE__ && "+
				"(__GNUC__ > 12 || __GLIBC_MINOR__ > 36 || __MINGW64_VERSION_MAJOR > 10)\n#define NEWER\n#endif\n")
			if all["NEWER"] {
				t.Skip("the compiler or its headers are newer than those that realmacros.txt.gz was written from")
			}
			ofGCC := predefinedNames(t, compiler)
			for name := range macroNames(t, compiler, "") {
				all[name] = ofGCC[name]
			}
			var text strings.Builder
			text.WriteString(includes)
			for _, name := range slices.Sorted(maps.Keys(all)) {
				if all[name] {
					fmt.Fprintf(&text, "#ifndef %s\n#define NO_%[1]s 1\n#endif\n", name)
				}
			}
			unit, err := cdecl.Read(cdecl.Config{Headers: []string{writeFile(t, t.TempDir(), "x.h", text.String())}},
				cdecl.Target{OS: compiler.OS, Arch: compiler.Arch})
			must(t, err)
			for _, k := range unit.Consts {
				if k.Value != nil {
					t.Errorf("%s is bound, want it left out or not defined; is realmacros.txt.gz out of date?", k.Name)
				}
			}
			if len(unit.Consts) < 1000 {
				t.Errorf("%d macros are in doubt, want at least 1000", len(unit.Consts))
			}
		})
	}
}
