package config

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/tool"
)

// The keys that the code refers to.
const (
	keyModel  = "default_model"
	keyMode   = "permissions.mode"
	keyListen = "server.listen"
	keyAllow  = "permissions.allow"
	keyAsk    = "permissions.ask"
	keyDeny   = "permissions.deny"
)

// A setting is a key with a single value, of which the highest layer's holds.
type setting struct {
	key   string
	check func(string) (string, error) // returns the value in its usual form
	apply func(*Config, string)
}

var settings = []setting{
	{keyModel, modelRef, func(c *Config, v string) { c.DefaultModel = v }},
	{"agent.effort", effort, func(c *Config, v string) { c.Effort = v }},
	{keyMode, mode, func(c *Config, v string) { c.Mode = permit.Mode(v) }},
	{keyListen, listenAddress, func(c *Config, v string) { c.Listen = v }},
	{"server.public_address", publicAddress, func(c *Config, v string) { c.PublicAddress = v }},
}

var (
	tables   = []string{"agent", "permissions", "server"}
	ruleKeys = []string{keyAllow, keyAsk, keyDeny} // these add up across layers

	efforts       = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}
	reasonixModes = map[string]permit.Mode{"allow": permit.ModeAuto, "deny": permit.ModePlan}
	hostAndPort   = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
)

// Keys lists the keys outside [[providers]].
func Keys() []string {
	var keys []string
	for _, s := range settings {
		keys = append(keys, s.key)
	}
	return append(keys, ruleKeys...)
}

func settingFor(key string) (setting, bool) {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
		return settings[i], true
	}
	return setting{}, false
}

// ruleTools lists what a permission rule can name.
func ruleTools() []string {
	names := []string{"bash", "read", "edit"}
	for _, spec := range tool.Specs() {
		names = append(names, spec.Name)
	}
	return names
}

func modelRef(text string) (string, error) {
	if text == "" {
		return "", errors.New(`it is empty; write "provider/model", or remove the line`)
	}
	return text, nil
}

func effort(text string) (string, error) {
	if text = strings.ToLower(text); text != "" && !slices.Contains(efforts, text) {
		return "", fmt.Errorf("%q is not an effort; use one of %s", text, strings.Join(efforts, ", "))
	}
	return text, nil
}

func mode(text string) (string, error) {
	m, err := permit.ParseMode(text)
	return string(m), err
}

func listenAddress(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf(`%q is not an address; write "127.0.0.1:2222" for this host alone, or ":2222" for all`, text)
	}
	return text, nil
}

func publicAddress(text string) (string, error) {
	if text != "" && !hostAndPort.MatchString(text) {
		return "", fmt.Errorf(`%q is not an address; write "agent.example.com" or "agent.example.com:2222"`, text)
	}
	return text, nil
}

// nearest returns the known name that name was most likely meant to be. One
// with the same last part wins: the key is then merely in the wrong table.
func nearest(name string, known []string) string {
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	cost := func(key string) int { return min(2*distance(name, key), 2*distance(last(name), last(key))+1) }
	return slices.MinFunc(known, func(a, b string) int { return cost(a) - cost(b) })
}

// distance counts the characters to add, drop or change to turn a into b.
func distance(a, b string) int {
	a = a[:min(len(a), 100)]
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal = 1 + min(diagonal, row[j], row[j+1])
			}
			row[j+1], diagonal = diagonal, row[j+1]
		}
	}
	return row[len(b)]
}
