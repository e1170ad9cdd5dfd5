package format

import (
	"fmt"
	"net"
	"regexp"
	"strings"

	"hearth/engine"
	"hearth/tui/plain"
)

// An SSH is the command by which a client reaches the server, such as "ssh -p 2222 host".
type SSH string

// Line returns the ssh command for a host, or host:port, with any further
// options. An empty login leaves the name to the client.
func Line(login, address string, options ...string) SSH {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), "22"
	}
	words := append([]string{"ssh"}, options...)
	if port != "22" {
		words = append(words, "-p", port)
	}
	words = append(words, strings.TrimPrefix(login+"@"+host, "@"))
	for i, word := range words {
		words[i] = quoted(word)
	}
	return SSH(strings.Join(words, " "))
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoted(word string) string {
	if bareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command returns the line that runs a command on the server.
func (s SSH) Command(format string, args ...any) string {
	return string(s) + " " + fmt.Sprintf(format, args...)
}

// Terminal is Command for one that needs a terminal.
func (s SSH) Terminal(format string, args ...any) string {
	return strings.Replace(s.Command(format, args...), "ssh ", "ssh -t ", 1)
}

// Forward returns the line that does nothing but forward a port.
func (s SSH) Forward(spec string) string {
	return strings.Replace(string(s), "ssh ", "ssh -L "+quoted(spec)+" -N ", 1)
}

var forwarding = regexp.MustCompile(engine.SSH + ` -L ([\w.:\[\]]+)`)

// Fetch returns the git command that fetches from a workspace.
func (s SSH) Fetch(workspace, refspec string) string {
	cut := max(strings.LastIndexByte(string(s), ' '), 0)
	ssh, host := string(s[:cut]), strings.TrimSpace(string(s[cut:]))
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	git, url := "git", host+":"+workspace
	if rest, port, ok := strings.Cut(ssh, " -p "); ok { // it is the last option
		ssh, url = rest, "ssh://"+host+":"+port+"/"+workspace
	}
	if ssh != "ssh" {
		git += " -c core.sshCommand=" + quoted(ssh)
	}
	return fmt.Sprintf("%s fetch %s %s", git, quoted(url), quoted(refspec))
}

var fetching = regexp.MustCompile(engine.Fetch + `(\S+) (\S+)`)

// Advice fills this command into a message of the engine's.
func (s SSH) Advice(message string) string {
	if message == "" {
		return ""
	}
	message = forwarding.ReplaceAllStringFunc(plain.Text(message), func(found string) string {
		return s.Forward(forwarding.FindStringSubmatch(found)[1])
	})
	message = fetching.ReplaceAllStringFunc(message, func(found string) string {
		words := fetching.FindStringSubmatch(found)
		return s.Fetch(words[1], words[2])
	})
	return strings.NewReplacer(engine.SSH+" -t ", s.Terminal(""), engine.SSH+" ", s.Command("")).Replace(message)
}
