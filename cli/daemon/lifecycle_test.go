package daemon_test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// playSystemd returns what requires the next notice to start with want.
func playSystemd(t *testing.T) (next func(want string)) {
	dir, err := os.MkdirTemp("", "notify") // a socket's path must be short
	must(t, err)
	socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "socket"))
	must(t, err)
	t.Cleanup(func() { socket.Close(); os.RemoveAll(dir) })
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	return func(want string) {
		t.Helper()
		notice := make([]byte, 1024)
		must(t, socket.SetDeadline(time.Now().Add(timeout)))
		n, _, err := socket.ReadFrom(notice)
		if err != nil || !strings.HasPrefix(string(notice[:n]), want) {
			t.Fatalf("systemd was told %q (%v), not %q", notice[:n], err, want)
		}
	}
}

func TestADataNodeWithoutANameNodeDoesNotHoldUpItsUnit(t *testing.T) {
	told := playSystemd(t)
	s := newSite(t, "127.0.0.1")
	n := s.node(wire.RoleDataNode, "dn1", s.address("127.0.0.1")).start()
	told("READY=1\nSTATUS=Waiting for a NameNode")
	await(t, n.health, "503")
	await(t, n.metrics, "dfsctl_ready 0\n")
	n.stop()
	told("STOPPING=1")
}

func TestANameNodeWithoutAQuorumDoesNotHoldUpItsUnit(t *testing.T) {
	s := newSite(t, "127.0.0.1")
	first, second := s.node(wire.RoleNameNode, "nn1", s.nameNode), s.node(wire.RoleNameNode, "nn2", s.address("127.0.0.1"))
	expect(t, shell.ExitOK, "format", "--config", first.file)
	await(t, first.start().health, "200 OK")
	expect(t, shell.ExitOK, "ha", "add", "nn2", "--config", s.issue(wire.RoleAdmin, "root"))
	await(t, second.start().metrics, "dfsctl_ha_voters 2\n")
	second.stop()
	first.stop()

	told := playSystemd(t)
	first.start()
	told("READY=1\nSTATUS=Serving")
	await(t, first.metrics, `dfsctl_ha_state{state="active"} 0`)
	first.stop()
	told("STOPPING=1")
}

func TestReload(t *testing.T) {
	told := playSystemd(t)
	s := newSite(t, "127.0.0.1")
	n := s.node(wire.RoleNameNode, "nn1", s.nameNode)
	expect(t, shell.ExitOK, "format", "--config", n.file)
	n.start()
	told("READY=1")
	original, profiles := readFile(t, n.file), page(n.http, "/debug/pprof/")
	// reload returns what was logged meanwhile.
	reload := func(content string) string {
		before := len(n.log.String())
		must(t, os.WriteFile(n.file, []byte(content), 0o600))
		must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
		told("RELOADING=1")
		told("READY=1")
		return n.log.String()[before:]
	}
	requireAll := func(text string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Fatalf("there is no %q in:\n%.4000s", want, text)
			}
		}
	}

	requireAll(reload("profiling = true\nlog_levl = 'debug'\n"+original), "level=ERROR", "node.toml:2: unknown setting")
	requireAll(reload("profiling = true\n"), "does not set dir")
	requireAll(profiles(), "404")
	requireAll(n.metrics(), "dfsctl_config_reload_failed 1\n")

	changed := original + "profiling = true\nlog_format = 'json'\nmemory_limit = '1G'\nheartbeat = '1s'\n"
	requireAll(reload(changed), `need a restart","keys":"memory_limit"`, `"keys":"heartbeat"`, `"applied":"profiling=true log_format=json"`)
	requireAll(profiles(), "200 OK")
	requireAll(n.metrics(), "dfsctl_config_reload_failed 0\n", "dfsctl_config_awaiting_restart 1\n")

	// A change awaits its restart until it is undone.
	logged := reload(changed + "log_level = 'warn'\n")
	if requireAll(logged, `"keys":"memory_limit"`); strings.Contains(logged, "reloaded the settings") {
		t.Errorf("the level is warn, and the log has:\n%s", logged)
	}
	reload(original)
	requireAll(n.metrics(), "dfsctl_config_awaiting_restart 0\n")
}

func TestAJSONLogEndsInJSON(t *testing.T) {
	s := newSite(t, "127.0.0.1")
	n := s.node(wire.RoleNameNode, "nn1", s.nameNode, "log_format=json") // its port is still taken
	var last struct{ Level, Error string }
	must(t, json.Unmarshal([]byte(expect(t, shell.ExitFailed, "namenode", "--config", n.file)), &last))
	if last.Level != "ERROR" || !strings.Contains(last.Error, "free that address") {
		t.Errorf("the last record is %+v", last)
	}
}

func TestConfigCheckKnowsWhatEachRoleNeeds(t *testing.T) {
	s := newSite(t, "127.0.0.1")
	script := filepath.Join(s.dir, "racks.sh")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\r\necho /r1\r\n"), 0o700))
	for file, want := range map[string]string{
		s.issue(wire.RoleDataNode, "dn1", "listen=:9866"):            "set advertise",
		s.issue(wire.RoleDataNode, "dn2", "name=dn9"):                "the credentials",
		s.issue(wire.RoleNameNode, "nn1", "topology_script="+script): "racks.sh:1: its lines end in a carriage return",
	} {
		if got := expect(t, shell.ExitUsage, "config", "check", file); !strings.Contains(got, file+":") || !strings.Contains(got, want) {
			t.Errorf("got %q, want the file and %q", got, want)
		}
	}
	expect(t, shell.ExitOK, "config", "check", s.issue(wire.RoleGateway, "gw1", "listen=:14000"))
}
