package wire

// The operations on jobs: commands of the agent's that run on after their call.
const (
	// Jobs lists the user's jobs, the oldest first.
	Jobs Op[JobsArgs, []Job] = "jobs"
)

// JobsArgs ask for some jobs, or for all. One that is asked for and unknown is listed as lost.
type JobsArgs struct {
	IDs []string `json:"ids,omitempty"`
}

// A JobState is what has become of a job.
type JobState string

// The states.
const (
	JobRunning JobState = "running"
	JobExited  JobState = "exited"
	JobKilled  JobState = "killed"
	JobLost    JobState = "lost" // with its worker
)

// A Job is a command that runs in the background, or did.
type Job struct {
	ID      string   `json:"id"`
	Command string   `json:"command"`
	State   JobState `json:"state"`
	// Status is that with which it exited, if that is known.
	Status *int `json:"status,omitempty"`
}
