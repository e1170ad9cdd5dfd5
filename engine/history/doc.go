// Package history knows what a session has done to its files, shows that as a diff, and takes it back.
//
// A session changes files in spans, which the checkpoints in its log open and close. Each of its operations names the
// open span, and the worker records every change with its author; see package checkpoint. So this package only has to
// choose spans. It uses the log and the worker, and knows nothing of live sessions or of who may do what.
package history
