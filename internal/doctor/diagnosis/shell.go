package diagnosis

import (
	"regexp"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/native/sysinfo"
)

// Commands follow the machine in the facts, not the one that shows the report. The rules
// write them for the standard shell, and this file translates them for the user's own.

func onWindows(f *Facts) bool { return f.Machine.OS == "windows" }

func standardShell(f *Facts) sysinfo.Shell {
	if onWindows(f) {
		return sysinfo.PowerShell
	}
	return sysinfo.POSIX
}

// quote returns one word of the standard shell.
func quote(f *Facts, word string) string {
	if onWindows(f) {
		return safetext.PowerShell(word)
	}
	return safetext.Shell(word)
}

// sudo is for commands on the host, where the root of a container is nobody special.
func sudo(f *Facts, command string) string {
	if f.Machine.Root && f.Machine.Container == "" {
		return command
	}
	return "sudo " + command
}

// sudoHere is for commands that run where the process does.
func sudoHere(f *Facts, command string) string {
	if f.Machine.Root {
		return command
	}
	return "sudo " + command
}

func onHost(f *Facts) string { return when(f.Machine.Container != "", "on the host, ") }

// A dialect writes commands for one shell.
type dialect struct {
	shell   sysinfo.Shell
	windows bool
}

// standardDialect is that of saved reports, which programs may run.
func standardDialect(f *Facts) dialect { return dialect{standardShell(f), onWindows(f)} }

// userDialect is that of the shell which started the program.
func userDialect(f *Facts) dialect {
	switch f.Machine.Shell {
	case sysinfo.POSIX, sysinfo.Fish, sysinfo.Csh, sysinfo.PowerShell, sysinfo.Cmd:
		return dialect{f.Machine.Shell, onWindows(f)}
	}
	return standardDialect(f)
}

// word quotes text, so that the shell takes it as it is.
func (d dialect) word(text string) string {
	posix := safetext.Shell(text)
	switch {
	case d.shell == sysinfo.PowerShell:
		return safetext.PowerShell(text)
	case d.shell == sysinfo.Cmd:
		return cmdSpecial.ReplaceAllString(text, "^$0")
	case d.shell == sysinfo.POSIX || posix == text:
		return posix
	case strings.HasPrefix(posix, "$'"):
		// Neither fish nor csh has this form, but printf reads the same octal escapes.
		printf := "printf '" + strings.NewReplacer("%", "%%", "`", `\140`, `"`, `\042`, "$", `\044`, "!", `\041`).Replace(posix[2:])
		if d.shell == sysinfo.Fish {
			return `"$(` + printf + `)"`
		}
		return "\"`" + printf + "`\""
	case d.shell == sysinfo.Fish:
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
	}
	return strings.ReplaceAll(posix, "!", `'\!'`) // csh expands its history even inside quotes
}

var cmdSpecial = regexp.MustCompile(`[\^&|<>()%"]`)

// variable writes an edit of the environment.
func (d dialect) variable(e Edit) string {
	set := e.Kind == EditSet
	name := d.word(e.Name)
	switch {
	case d.shell == sysinfo.PowerShell && set:
		return "$env:" + e.Name + " = " + d.word(e.Value)
	case d.shell == sysinfo.PowerShell:
		return "Remove-Item -LiteralPath " + d.word("Env:"+e.Name)
	case d.shell == sysinfo.Cmd && strings.ContainsAny(e.Value, `%"`):
		return "set " + name + "=" + d.word(e.Value)
	case d.shell == sysinfo.Cmd:
		return `set "` + name + "=" + e.Value + `"` // the quotes keep a space after the command out of the value
	case d.shell == sysinfo.Fish && set:
		return "set -gx " + name + " " + d.word(e.Value)
	case d.shell == sysinfo.Fish:
		return "set -e " + name
	case d.shell == sysinfo.Csh && set:
		return "setenv " + name + " " + d.word(e.Value)
	case d.shell == sysinfo.Csh:
		return "unsetenv " + name
	case set && d.windows && e.Name == "PATH": // Git Bash keeps this one variable in its own form
		return `export PATH="$(cygpath -p ` + d.word(e.Value) + `)"`
	case set:
		return "export " + name + "=" + d.word(e.Value)
	}
	return "unset " + name
}

// fileCommand writes an edit of a file for the standard shell.
func fileCommand(f *Facts, e Edit) string {
	switch {
	case onWindows(f) && e.Kind == EditLink: // a link would need an administrator
		return "Copy-Item -Force -LiteralPath " + quote(f, folder(f, e.Name)+`\`+e.Value) + " " + quote(f, e.Name)
	case onWindows(f):
		return "Move-Item -LiteralPath " + quote(f, e.Name) + " " + quote(f, e.Name+".off")
	case e.Kind == EditLink:
		return "ln -sf " + when(strings.HasPrefix(e.Value, "-"), "-- ") + quote(f, e.Value) + " " + quote(f, e.Name)
	}
	// With a suffix alone, ldconfig would still take the file for a library.
	cut := strings.LastIndex(e.Name, "/") + 1
	return "mv -- " + quote(f, e.Name) + " " + quote(f, e.Name[:cut]+"off."+e.Name[cut:])
}

const liftAddressLimit = "ulimit -v unlimited"

var (
	// sameInEveryShell matches a program with plain arguments.
	sameInEveryShell = regexp.MustCompile(`^[a-z][\w ./:=@+-]*$`)
	// sameInUnixShells also lets through the pipes and quotes that fish and csh share with sh.
	sameInUnixShells = regexp.MustCompile(`^[a-z][\w ./:=@+,|'"*\[\]-]*$`)
)

// command translates a command of the standard shell. What the user's shell
// might read in another way is handed to the standard one.
func (d dialect) command(text string) string {
	standard := d.windows && d.shell == sysinfo.PowerShell || !d.windows && d.shell == sysinfo.POSIX
	switch {
	case text == liftAddressLimit && d.shell == sysinfo.Csh:
		return "unlimit vmemoryuse" // a limit must be lifted in the user's own shell
	case standard || isComment(text) || sameInEveryShell.MatchString(text):
		return text
	case d.windows && (strings.HasPrefix(text, "pip ") || strings.HasPrefix(text, "nvidia-smi ")):
		return text // they hold only commas and double quotes, which the other shells read alike
	case d.shell == sysinfo.Cmd && !strings.ContainsAny(text, `%"`):
		return `powershell -NoProfile -Command "` + text + `"`
	case d.windows:
		return "powershell -NoProfile -Command " + d.word(text)
	case d.shell != sysinfo.PowerShell && sameInUnixShells.MatchString(text):
		return text
	case strings.Contains(text, "$'"):
		return "bash -c " + d.word(text)
	}
	return "sh -c " + d.word(text)
}

// isComment reports whether a line of a script is a remark. Some lists of commands hold one.
func isComment(line string) bool { return strings.HasPrefix(line, "# ") }

// join puts commands on one line.
func (d dialect) join(commands []string) string {
	line := commands[0]
	for _, command := range commands[1:] {
		switch {
		case strings.TrimPrefix(command, "sudo ") == "reboot":
			line += " && " // a restart would sweep the error of a failed step off the screen
		case d.shell == sysinfo.Cmd:
			line += "& " // a space before it could become part of a variable
		default:
			line += "; "
		}
		line += command
	}
	return line
}
