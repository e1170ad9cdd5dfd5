package wire

// The operations on a user's machine as a whole: its network and its resources.
const (
	// Dial is a Conn after its result.
	Dial Op[DialArgs, None] = "dial"
	// Listen sends a Bound, and then an Arrival for each connection, until it is cancelled.
	Listen Op[ListenArgs, Bound] = "listen"
	// Accept takes up an Arrival, and is a Conn after its result.
	Accept Op[Arrival, None] = "accept"

	Inspect Op[None, Status] = "inspect"
	// Measure returns the bytes of disk that the user's folders take, with deleted files that are still open.
	Measure Op[None, int64] = "measure"
	// Limit applies a ration to the processes that run, and to all later ones.
	Limit Op[Ration, None] = "limit"
)

// DialArgs open a TCP connection from where the worker runs.
type DialArgs struct {
	Address string `json:"address"`
}

// ListenArgs ask for a TCP port on the worker's loopback, or for a socket for an SSH agent.
type ListenArgs struct {
	// Host, if it is a loopback address, is the only one listened on.
	Host  string `json:"host,omitempty"`
	Port  int    `json:"port,omitempty"` // zero picks one
	Agent bool   `json:"agent,omitempty"`
}

// Bound is where a worker listens.
type Bound struct {
	Port   int    `json:"port,omitempty"`
	Socket string `json:"socket,omitempty"`
}

// An Arrival is a connection that waits to be accepted.
type Arrival struct {
	ID int64 `json:"id"`
	// Port is the one that it comes from.
	Port int `json:"port,omitempty"`
}

// SessionVariable holds, in the environment of the agent's commands, the ID of their session.
const SessionVariable = "HEARTH_SESSION"

// A Status tells of the processes that a worker has started, and theirs.
type Status struct {
	Processes int    `json:"processes"`
	Memory    int64  `json:"memory"` // resident bytes, added up
	Ports     []Port `json:"ports,omitempty"`
}

// A Port is a TCP port that a process listens on.
type Port struct {
	Port int `json:"port"`
	// Host is the name by which Dial reaches it.
	Host    string `json:"host"`
	PID     int    `json:"pid,omitempty"`
	Process string `json:"process,omitempty"`
	Session string `json:"session,omitempty"` // whose agent started it
}

// A Ration limits a user's processes. Zero is no limit.
type Ration struct {
	Processes int   `json:"processes,omitempty"`
	FileSize  int64 `json:"file_size,omitempty"`
	// Frozen lets no file grow. For the processes that run meanwhile, that is for good.
	Frozen bool `json:"frozen,omitempty"`
	// Paused lets no file grow until a later ration, because others have filled the disk.
	Paused bool `json:"paused,omitempty"`
}
