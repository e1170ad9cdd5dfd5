package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"hearth/deploy"
	"hearth/keys"
)

// A dataDir is the folder that holds all of a server's state.
type dataDir struct {
	flag string
	// serving says that a server is being started, which anyone may do beside the host's service.
	serving bool
}

// A serviceAccount is the account of the host's service, with its data folder.
type serviceAccount struct {
	uid, gid int
	dir      string
}

// findService returns nil on a host that has no service.
func findService() *serviceAccount {
	account, err := user.Lookup(deploy.Account)
	if err != nil || account.HomeDir != deploy.DataDir {
		return nil
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	// A removed package leaves its account behind.
	if _, err := os.Stat(deploy.DataDir); cmp.Or(err, uidErr, gidErr) != nil {
		return nil
	}
	return &serviceAccount{uid, gid, deploy.DataDir}
}

// locate returns the folder that the account uid means.
func (d *dataDir) locate(uid int, service *serviceAccount) (string, error) {
	if dir := cmp.Or(d.flag, os.Getenv("HEARTH_DATA")); dir != "" {
		return filepath.Abs(dir)
	}
	if service != nil && (uid == 0 || uid == service.uid) {
		return service.dir, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder to keep data in; name a folder with --data or HEARTH_DATA")
	}
	dir := filepath.Join(home, ".local", "share", "hearth")
	// Whoever has forgotten sudo must not be handed an invite to a server that does not exist.
	if _, err := os.Stat(dir); err != nil && service != nil && !d.serving {
		return "", fmt.Errorf("this host's service keeps its data in %s; run this with sudo, or name a folder of your own with --data", service.dir)
	}
	return filepath.Abs(dir)
}

// enter returns the folder's absolute path, and creates nothing. If root means
// the service's folder, the process becomes the service's account for good: so
// open any file that only root can before calling this.
func (d *dataDir) enter() (string, error) {
	service := findService()
	dir, err := d.locate(os.Geteuid(), service)
	if err != nil {
		return "", err
	}
	if service != nil && dir == service.dir && os.Geteuid() == 0 {
		if err := become(service); err != nil {
			return "", fmt.Errorf("act as the account %s: %w", deploy.Account, err)
		}
	}
	// Files that root made in another account's folder would lock that account's server out.
	if info, err := os.Stat(filepath.Join(dir, "keys")); err == nil {
		if owner := ownerOf(info); owner != os.Geteuid() {
			return "", fmt.Errorf("%s belongs to another account; run this as that one, with: sudo -u '#%d' hearth …", dir, owner)
		}
	}
	return dir, nil
}

// open enters the folder and returns its keys too, creating both if need be.
func (d *dataDir) open() (string, *keys.Store, error) {
	dir, err := d.enter()
	if err != nil {
		return "", nil, err
	}
	store, err := keys.Open(filepath.Join(dir, "keys"))
	if err != nil {
		return "", nil, fmt.Errorf("%w; name a folder that you can write to with --data", err)
	}
	return dir, store, nil
}
