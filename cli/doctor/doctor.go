// Package doctor has `dfsctl doctor`.
package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/pattern"
	"dfsctl/wire/rpc"
)

const (
	doctorTimeout = 5 * time.Second
	probesAtOnce  = 64
	// testSize is too large for the shortcut that small files take.
	testSize = wire.MaxPackedBlock + 1
)

type state string

const (
	stateOK   state = "OK"
	stateWarn state = "WARN"
	stateFail state = "FAIL"
)

// result is one line of the doctor's.
type result struct {
	Check   string `json:"check"`
	State   state  `json:"state"`
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
}

func passed(check, format string, args ...any) result {
	return result{check, stateOK, fmt.Sprintf(format, args...), ""}
}

func failed(check string, err error, next string) result {
	return result{check, stateFail, err.Error(), next}
}

// Command returns `dfsctl doctor`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this host can use the cluster",
		Long: `Check the settings, the certificate, every node's address and clock, and safe
mode. Then write, read and delete a small file. Each failure comes with its next
step. The exit code is 0 if every check passes, and 1 otherwise.

Each node has ` + doctorTimeout.String() + ` to answer, unless you give --timeout.`,
	}
	return env.Define(func(j *shell.Job, _ []string) error {
		j.DefaultTimeout(doctorTimeout)
		d := &doctor{env: j.Env}
		if d.run(j.Ctx); d.failed {
			return shell.ExitFailed
		}
		return nil
	}, cmd)
}

type doctor struct {
	env     *shell.Env
	cluster *client.Client
	failed  bool
	// skew is the furthest that a node's clock was found from ours, and skewed that node.
	skew   time.Duration
	skewed string
}

// ownCommand matches the suggested commands that this user runs on this cluster. Those for a node or the authority need other settings.
var ownCommand = pattern.Lazy("`dfsctl (config|status|node|safemode|ha|fsck)\\b[^`]*")

func withConfig(next, flag string) string {
	return ownCommand().ReplaceAllStringFunc(next, func(command string) string { return command + flag })
}

// report prints a result, and reports whether it is no failure.
func (d *doctor) report(r result) bool {
	r.Next = withConfig(r.Next, d.env.ConfigFlag())
	switch {
	case d.env.JSON:
		d.env.PrintJSON(r)
	case r.Next != "":
		d.env.Printf("%-4s  %-13s  %s\n%21sNext: %s\n", r.State, r.Check, text.Escape(r.Message), "", text.Escape(r.Next))
	case !d.env.Quiet:
		d.env.Printf("%-4s  %-13s  %s\n", r.State, r.Check, text.Escape(r.Message))
	}
	d.env.Stdout.Flush()
	d.failed = d.failed || r.State == stateFail
	return r.State != stateFail
}

// run stops at a failure that would only fail the later checks too.
func (d *doctor) run(ctx context.Context) {
	settings, err := d.env.Settings("namenodes", "credentials")
	if err != nil {
		d.report(failed("configuration", err, "Correct the file, or name another with --config. `dfsctl config` lists the keys."))
		return
	}
	d.report(passed("configuration", "%s", settings.Source("namenodes")))
	credentials, err := d.env.Credentials()
	if err == nil {
		d.cluster, err = d.env.Client()
	}
	if err != nil {
		d.report(failed("certificate", err, reissue))
		return
	}
	if !d.report(checkCertificate(credentials, time.Now())) {
		return
	}
	if r, expired := checkAuthorityExpired(credentials.Trust(), time.Now()); expired {
		d.report(r)
		return
	}
	var nameNodes []wire.Endpoint
	for _, address := range settings.NameNodes {
		nameNodes = append(nameNodes, wire.Endpoint{Address: address, Role: wire.RoleNameNode})
	}
	if d.probe(ctx, "namenode", nameNodes, "Check that it runs, that `namenodes` has its address, and that no firewall is in the way.") == 0 {
		return
	}
	status, err := d.cluster.Status(ctx)
	if err != nil {
		d.report(failed("namenode", err, "Read the NameNode's log."))
		return
	}
	if groups, err := d.cluster.Groups(ctx); err == nil && len(groups) > 0 { // a monitor has none, and may not ask
		d.report(passed("groups", "%s", strings.Join(groups, ", ")))
	}
	if r, notable := checkAuthority(credentials, settings.Credentials, status.Problems); notable {
		d.report(r)
	}
	d.probeDataNodes(ctx)
	d.report(checkSkew(d.skewed, d.skew))
	if len(status.SafeMode) > 0 {
		d.report(result{"safe_mode", stateFail, "on: " + status.SafeMode[0].Message, status.SafeMode[0].Next})
		return
	}
	d.report(passed("safe_mode", "off"))
	if !wire.Users.Admits(credentials.Identity) {
		d.report(passed("write", "not tried: a %s writes no files", credentials.Identity.Role))
		return
	}
	d.report(d.roundTrip(ctx))
}

const reissue = "Ask an administrator for new credentials, from `dfsctl cert issue`."

const renew = "Ask an administrator to run `dfsctl cert renew NAME`, and to copy the new folder over."

func checkCertificate(credentials *wire.Credentials, now time.Time) result {
	who := fmt.Sprintf("%s (%s)", credentials.Identity.Name, credentials.Identity.Role)
	date := credentials.Expires.Format(time.DateOnly)
	switch left := credentials.Expires.Sub(now); {
	case left <= 0:
		return result{"certificate", stateFail, who + " expired on " + date, "If this host's clock is right: " + renew}
	case left < wire.ExpiryNotice:
		return result{"certificate", stateWarn, who + " expires on " + date, renew}
	}
	return passed("certificate", "%s, valid until %s", who, date)
}

func checkSkew(node string, skew time.Duration) result {
	if skew.Abs() <= wire.MaxClockSkew {
		return passed("clock", "within %v of every node that answered", skew.Abs().Round(time.Millisecond)+time.Millisecond)
	}
	direction := "ahead of"
	if skew < 0 {
		direction = "behind"
	}
	return result{
		"clock", stateFail, fmt.Sprintf("%s is %v %s this host", node, skew.Abs().Round(time.Second), direction),
		"Run a time service on both hosts: certificates and block tokens go by the clock.",
	}
}

func (d *doctor) probeDataNodes(ctx context.Context) {
	var nodes []wire.Endpoint
	for node, err := range d.cluster.Nodes(ctx) {
		if err != nil {
			d.report(failed("datanode", err, "Read the NameNode's log."))
			return
		}
		nodes = append(nodes, node.Endpoint())
	}
	if len(nodes) == 0 {
		d.report(result{"datanode", stateFail, "none has registered", "Start one with `dfsctl datanode`."})
	}
	d.probe(ctx, "datanode", nodes, "If `dfsctl node ls` shows it live, check its `advertise` setting and the firewall. If not, start it.")
}

// probe pings nodes, many at once, and counts those that answer.
func (d *doctor) probe(ctx context.Context, check string, nodes []wire.Endpoint, next string) (answered int) {
	pings := make([]pingResult, len(nodes))
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for i, node := range nodes {
		group.Go(func() error {
			pings[i] = ping(ctx, d.cluster, node)
			return nil
		})
	}
	_ = group.Wait() // each pingResult has its own error
	for i, e := range pings {
		switch _, expired := rpc.ExpiryIn(e.err); {
		case expired:
			d.report(failed(check, e.err, "If this host's clock is right: "+renew))
		case errors.Is(e.err, wire.Unauthenticated):
			d.report(failed(check, e.err, "Check that the credentials are this cluster's, and that both clocks are right."))
		case e.err != nil:
			d.report(failed(check, e.err, next))
		default:
			answered++
			d.report(passed(check, "%v answers in %v", nodes[i], e.took.Round(10*time.Microsecond)))
			if e.skew.Abs() >= d.skew.Abs() {
				d.skew, d.skewed = e.skew, nodes[i].String()
			}
		}
	}
	return answered
}

type pingResult struct {
	took, skew time.Duration
	err        error
}

// ping calls twice, so that connecting is not timed.
func ping(ctx context.Context, cluster *client.Client, node wire.Endpoint) (e pingResult) {
	for range 2 {
		sent := time.Now()
		reply, err := client.CallNode(ctx, cluster, node, wire.Ping, &wire.Empty{})
		if err != nil {
			return pingResult{err: err}
		}
		e.took = time.Since(sent)
		e.skew = reply.Time.Std().Sub(sent.Add(e.took / 2))
	}
	return e
}

// scratchDirs lists where to try the test. A home that is missing comes last, because the first write makes it, and it stays.
func (d *doctor) scratchDirs(ctx context.Context, home string) (dirs []string) {
	for _, dir := range []string{home, "/tmp", "/"} {
		if status, err := d.cluster.Stat(ctx, dir); err == nil && status.Dir {
			dirs = append(dirs, dir)
		}
	}
	if slices.Contains(dirs, home) {
		return []string{home}
	}
	return append(dirs, home)
}

func (d *doctor) roundTrip(ctx context.Context) result {
	const check = "write"
	home, _ := d.env.Home() // the credentials have been loaded
	data := make([]byte, testSize)
	rand.Read(data)
	began := time.Now()
	var path string
	var err error
	for _, dir := range d.scratchDirs(ctx, home) {
		path = wire.JoinPath(dir, ".doctor-"+rand.Text())
		if _, err = d.cluster.Put(ctx, path, bytes.NewReader(data), client.CreateOptions{SizeHint: testSize}); !errors.Is(err, wire.Denied) {
			break
		}
	}
	if errors.Is(err, wire.Denied) {
		return result{check, stateWarn, "not tried: " + err.Error(), "Ask an administrator to make " + home + " yours."}
	}
	if err == nil {
		err = d.readBack(ctx, path, data)
		// The file goes even after an interrupt.
		_, removal := d.cluster.Delete(context.WithoutCancel(ctx), path, client.DeleteOptions{SkipTrash: true})
		err = errors.Join(err, removal)
	}
	if err != nil {
		return failed(check, err, "Fix what failed above, and see `dfsctl status`.")
	}
	return passed(check, "wrote, read and deleted %s in %v", text.Size(testSize), time.Since(began).Round(time.Millisecond))
}

func (d *doctor) readBack(ctx context.Context, path string, want []byte) error {
	reader, err := d.cluster.Open(ctx, path)
	if err != nil {
		return err
	}
	defer reader.Close()
	got, err := io.ReadAll(reader)
	if err == nil && !bytes.Equal(got, want) {
		return wire.Corrupt.Errorf("what was read differs from what was written").At(path)
	}
	return err
}
