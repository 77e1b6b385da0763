package library

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) changeMember(op wire.Op[wire.MemberRequest, wire.Empty], name wire.NodeName) error {
	_, err := client.Query(u.t.Context(), u.Client.Client, op, &wire.MemberRequest{Name: name})
	return err
}

func TestClientsAndDataNodesFollowTheGroupAwayFromItsFirstNameNode(t *testing.T) {
	c, u := start(t, cluster.Options{})
	data := random(3 * mib / 2)
	u.put("/a", data)
	c.AddMember("nn2", wire.RoleNameNode)
	c.AddMember("nn3", wire.RoleNameNode)
	c.AwaitMembers()
	_, _, err := u.Failover(t.Context(), wire.FailoverRequest{To: "nn2"})
	check(t, err)
	// Its only configured NameNode is now a standby.
	c.DataNodes[0].Restart()
	c.AwaitReady()
	_, _, err = u.Failover(t.Context(), wire.FailoverRequest{To: "nn1"})
	check(t, err)

	c.NameNode.MayFail = true
	check(t, u.changeMember(wire.RemoveMember, "nn1"))
	wantError(t, c.NameNode.Exit(), wire.Incompatible, "nn1 was removed")
	u.wantContent("/a", data)
	u.put("/b", data)
	u.wantCopies("/b", 3)
}

func TestMemberThatLostItsDirectoryComesBackOnlyByReplacement(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 2})
	u.put("/a", []byte("x"))
	wantError(t, u.changeMember(wire.ReplaceMember, "nn2"), wire.Busy, "is running")
	wantError(t, u.changeMember(wire.AddMember, "nn2"), wire.Exists, "ha replace")
	lost := c.NameNode
	lost.Kill()
	lost.Disk, lost.MayFail = disk.NewFake(), true
	lost.Start()
	wantError(t, lost.Exit(), wire.Exists, "dfsctl ha replace nn1")
	if entries, _ := lost.Disk.ReadDir("/"); len(entries) > 0 {
		t.Fatalf("the refused node wrote %v", entries)
	}
	wantError(t, u.changeMember(wire.RemoveMember, "nn3"), wire.Busy, "no quorum", "nn1")

	check(t, u.changeMember(wire.ReplaceMember, "nn1"))
	awaitClusterProblem(c, "MEMBER_NOT_JOINED", "nn1")
	lost.Start()
	c.AwaitMembers()
	u.wantEqualNamespaces(3)

	stranger := c.NewMember("nn4", wire.RoleNameNode)
	stranger.MayFail = true
	stranger.Start()
	wantError(t, stranger.Exit(), wire.NotFound, "dfsctl ha add nn4")
}

func TestFounderOnACopyFromBeforeTheGroupGrewStopsServing(t *testing.T) {
	c, u := start(t, cluster.Options{})
	founder := c.NameNode
	old := founder.Fake().PowerCut(nil)
	c.AddMember("nn2", wire.RoleNameNode)
	c.AddMember("nn3", wire.RoleNameNode)
	c.AwaitMembers()
	u.put("/a", []byte("x"))
	awaitEditsCopied(t, c, c.DataNodes...) // or they would confirm the old copy, and then doubt the group
	founder.Stop()
	founder.Disk, founder.MayFail = old, true
	// It is active by itself before the others reach it.
	mend2, mend3 := c.Network.Break(cluster.Cut, "nn2", "nn1"), c.Network.Break(cluster.Cut, "nn3", "nn1")
	founder.Start()
	alone := c.Client(func(config *client.Config) { config.NameNodes = []string{founder.Address} })
	_, err := alone.Status(t.Context())
	check(t, err)
	mend2()
	mend3()
	wantError(t, founder.Exit(), wire.Corrupt, "old copy", "dfsctl ha replace nn1")
	u.wantContent("/a", []byte("x"))
}

func TestRepeatedInvitationIsOneEvent(t *testing.T) {
	_, u := start(t, cluster.Options{})
	for _, op := range []wire.Op[wire.MemberRequest, wire.Empty]{wire.AddMember, wire.AddMember, wire.ReplaceMember} {
		check(t, u.changeMember(op, "nn2"))
	}
	reply, err := client.Query(t.Context(), u.Client.Client, wire.ListEvents, &wire.ListEventsRequest{})
	check(t, err)
	events := slices.DeleteFunc(reply.Events, func(e wire.Event) bool { return !strings.HasPrefix(string(e.Code), "MEMBER_") })
	for _, event := range events {
		if event.Subject != wire.SubjectMembers {
			t.Errorf("%s has the subject %q", event.Code, event.Subject)
		}
	}
	if len(events) != 1 {
		t.Fatalf("got the events %+v", events)
	}
}

func TestCheckpointNodeWritesTheImagesAndAFailureShows(t *testing.T) {
	c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1, Policy: func(p *wire.Policy) { p.CheckpointTxns = 20 }})
	node := c.AddMember("cn1", wire.RoleCheckpointNode)
	c.AwaitMembers()
	made := 0
	work := func() {
		made++
		u.put(fmt.Sprint("/f", made), nil)
	}
	c.Await("a previous checkpoint", func() bool {
		work()
		_, err := checkpoint.ReadImage(node.Disk, node.Dir+"/previous.checkpoint")
		return err == nil
	})
	u.wantEqualNamespaces(3)

	c.Node("jn1").Fake().SetHook(func(op disk.Op, path string) error {
		if op == disk.OpSync && strings.Contains(path, "fsimage") {
			return syscall.ENOSPC
		}
		return nil
	})
	for range 30 {
		work()
	}
	awaitClusterProblem(c, "CHECKPOINT_FAILED", "jn1")
	c.Node("jn1").Fake().SetHook(nil)
	c.Await("health", func() bool { return c.Status().Health == wire.SeverityOK })
}

func TestRestoreAfterLosingEveryNameNode(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"backup", "journalnode"} {
		t.Run(source, func(t *testing.T) {
			c, u := start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
			files := map[string][]byte{"/small": random(1000), "/dir/large": random(5 * mib / 2)}
			writer := newUser(t, c)
			for path, data := range files {
				writer.put(path, data)
			}
			check(t, writer.Close())
			for range 3 { // so that the DataNodes see later terms than the backup's
				var backup bytes.Buffer
				_, err := u.Backup(t.Context(), &backup)
				check(t, err)
				if _, err := c.Node("jn1").Disk.Stat("/backup"); err != nil {
					check(t, disk.WriteFile(c.Node("jn1").Disk, "/backup", backup.Bytes()))
				}
				_, _, err = u.Failover(t.Context(), wire.FailoverRequest{})
				check(t, err)
				c.AwaitMembers()
			}
			c.Node("nn1").Kill() // so that the JournalNode has every edit from here on
			newer := random(1000)
			u.put("/newer", newer)
			newest := u.blocks("/newer")[0].Block.ID
			c.Node("nn2").Kill()
			survivor := c.Node("jn1")
			survivor.Stop()

			from, setAside := "/backup", int64(1)
			if source == "journalnode" {
				from, setAside, files["/newer"] = survivor.Dir, 0, newer
			}
			n := c.NameNode
			wantError(t, restoreInto(survivor.Disk, from, survivor.Dir, n.Name, n.Address), wire.Exists)
			n.Disk, n.Dir = survivor.Disk, "/restored"
			check(t, restoreInto(n.Disk, from, n.Dir, n.Name, n.Address))
			n.Start()
			survivor.MayFail = true
			survivor.Start() // it must not disturb the new group
			wantError(t, survivor.Exit(), wire.Incompatible, "from before the restore")
			c.AwaitReady()

			u = newUser(t, c)
			for path, data := range files {
				u.wantContent(path, data)
			}
			u.put("/after", random(1000))
			if id := u.blocks("/after")[0].Block.ID; id <= newest {
				t.Fatalf("%v was issued after %v", id, newest)
			}
			doomed := u.blocks("/dir/large")[0].Block.ID
			_, err := u.Delete(t.Context(), "/dir/large", client.DeleteOptions{SkipTrash: true})
			check(t, err)
			c.Await("the DataNodes to obey", func() bool { return c.DataNodes[0].BlockFile(doomed) == "" })
			if blocks := c.Status().Blocks; blocks.SetAside != setAside {
				t.Fatalf("got %+v, want %d set aside", blocks, setAside)
			}
		})
	}
}

func TestOfflineViewersShowTheFilesAndTheEdits(t *testing.T) {
	c, u := start(t, cluster.Options{})
	u.put("/dir/a", random(3*mib/2))
	_, err := client.Query(t.Context(), u.Client.Client, wire.Checkpoint, &wire.Empty{})
	check(t, err)
	check(t, u.changeMember(wire.AddMember, "nn2"))
	_, err = client.Query(t.Context(), u.Client.Client, wire.RollEdits, &wire.Empty{})
	check(t, err)
	check(t, u.Rename(t.Context(), "/dir/a", "/b", client.RenameOptions{}))
	n := c.NameNode
	n.Stop()

	image, err := checkpoint.ReadImage(n.Disk, n.Dir)
	check(t, err)
	var listed []string
	for walked := range image.Walk() {
		listed = append(listed, fmt.Sprint(walked.Path, " ", len(walked.Blocks)))
	}
	if want := []string{"/ 0", "/dir 0", "/dir/a 2"}; !slices.Equal(listed, want) {
		t.Errorf("the image holds %q, want %q", listed, want)
	}
	var later []string
	last := wire.TxID(1)
	check(t, checkpoint.ReadEdits(n.Disk, n.Dir, func(edit checkpoint.Edit) error {
		if last++; edit.TxID != last {
			return fmt.Errorf("got transaction %d, want %d", edit.TxID, last)
		}
		if edit.TxID > image.TxID {
			later = append(later, fmt.Sprintf("%s %s %v", edit.Name, edit.User, edit.Request["to"]))
		}
		return nil
	}))
	if want := []string{"members  <nil>", "rename admin /b"}; !slices.Equal(later, want) {
		t.Errorf("the edits after it are %q, want %q", later, want)
	}
}
