package wire

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The operations on jobs: commands of the agent's that run on after their call.
// A call that names a workspace reaches only the jobs of that workspace and of
// its own session, which is in [SessionVariable]. One that names none reaches all.
const (
	// Jobs lists the user's jobs, the oldest first.
	Jobs Op[JobsArgs, []Job] = "jobs"
	// StartJob answers after a brief moment. A Timeout of zero is none.
	StartJob Op[RunArgs, JobReport] = "start_job"
	// AwaitJob answers when the job has ended, or the wait is over.
	AwaitJob Op[JobArgs, Job] = "await_job"
	// ReportJob moves the session's place in the output to its end.
	ReportJob Op[JobArgs, JobReport] = "report_job"
	// KillJob asks the job's processes to end, and soon kills those that have not.
	KillJob Op[JobArgs, Job] = "kill_job"
	// RestartJob runs a job's command again, with the call's variables. The call names the job's workspace.
	RestartJob Op[JobArgs, Job] = "restart_job"
	// ReadJob returns output as it was written. If there is none yet, it waits for some.
	ReadJob Op[JobArgs, JobChunk] = "read_job"
)

// JobsArgs ask for some jobs, or for all. One that is asked for and unknown is listed as lost.
type JobsArgs struct {
	IDs []string `json:"ids,omitempty"`
}

// JobArgs name a job.
type JobArgs struct {
	ID   string        `json:"id"`
	Wait time.Duration `json:"wait,omitempty"` // for AwaitJob and ReadJob
	From int64         `json:"from,omitempty"` // the offset, for ReadJob
}

// JobID returns the ID of a user's nth job.
func JobID(n int) string { return "j" + strconv.Itoa(n) }

// JobNumber is the inverse of [JobID].
func JobNumber(id string) (n int, ok bool) {
	n, _ = strconv.Atoi(strings.TrimPrefix(id, "j"))
	return n, n > 0 && JobID(n) == id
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
	Command string   `json:"command"` // only its start, if it is long
	State   JobState `json:"state"`
	// Status is that with which it exited, if that is known.
	Status *int `json:"status,omitempty"`

	Workspace string    `json:"workspace,omitempty"`
	Session   string    `json:"session,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	// Timeout is its time limit, if it has one, and TimedOut says that it was killed at that.
	Timeout  time.Duration `json:"timeout,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`
	// Left is set if the job is not Command itself but the processes that it left running, and names them.
	Left string `json:"left,omitempty"`
	// Own says that it belongs to the session that asks.
	Own bool `json:"own,omitempty"`
}

// Fate tells a model how a job stands, as the rest of a sentence that begins with its name.
func (j Job) Fate() string {
	switch {
	case j.State == JobRunning:
		return "is running"
	case j.State == JobLost:
		return "was lost in a restart; start it again if it is still needed"
	case j.TimedOut:
		return fmt.Sprintf("was killed at its time limit of %s", j.Timeout)
	case j.State == JobKilled:
		return "was killed"
	case j.Status != nil:
		return fmt.Sprintf("has exited with status %d", *j.Status)
	}
	return "has ended"
}

// A JobReport is a job, and the output that the session had not seen, made ready for a model.
type JobReport struct {
	Job
	Output string `json:"output"`
}

// A JobChunk is part of a job's output.
type JobChunk struct {
	Text string `json:"text"`
	Next int64  `json:"next"` // the offset to go on from
	End  int64  `json:"end"`  // that of the end, so far
	Job  Job    `json:"job"`  // as it was before the read
}
