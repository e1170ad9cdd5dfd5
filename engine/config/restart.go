package config

import "slices"

// fixed are the settings that a running server cannot change.
var fixed = []string{
	keyListen, "server.metrics_listen",
	"sandbox.mode", "sandbox.network", "sandbox.mounts", keyPassEnv, "sandbox.idle_timeout",
	"limits.reserve", "limits.handshake",
}

// NeedsRestart lists the settings that differ from those that the server started with, and that only a restart applies.
func (c *Config) NeedsRestart(started *Config) []string {
	return slices.DeleteFunc(slices.Clone(fixed), func(key string) bool { return c.chosen[key].text == started.chosen[key].text })
}
