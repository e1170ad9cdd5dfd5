package install

import (
	"strings"

	"hearth/deploy"
)

const (
	profileFile = "/etc/apparmor.d/hearth"
	restriction = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	loadedList  = "/sys/kernel/security/apparmor/profiles"
)

// planAppArmor gives the program its profile, where user namespaces need one.
func (h *Host) planAppArmor() (steps []step) {
	if !h.holds(restriction, "1\n") {
		return nil
	}
	// One that is there may hold an admin's changes.
	if !h.exists(profileFile) {
		steps = append(steps, h.writeStep("write "+profileFile, profileFile, deploy.AppArmor, 0o644))
	}
	if len(steps) > 0 || !h.profileLoaded() {
		steps = append(steps, h.commandStep("load the AppArmor profile, which allows sandboxes", "apparmor_parser", "--replace", profileFile))
	}
	return steps
}

// planNoAppArmor takes the profile away, unless an admin has made it their own.
func (h *Host) planNoAppArmor() (steps []step) {
	if !h.holds(profileFile, deploy.AppArmor) {
		return nil
	}
	if h.profileLoaded() {
		steps = append(steps, h.commandStep("unload the AppArmor profile", "apparmor_parser", "--remove", profileFile))
	}
	return append(steps, h.removeStep(profileFile))
}

func (h *Host) profileLoaded() bool {
	list, _, _ := h.read(loadedList) // without the list, none is
	return strings.Contains("\n"+list, "\nhearth (")
}
