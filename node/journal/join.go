package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// nonceFile is in the folder that is built aside, so it can never outlive what it was used for.
	nonceFile = "join_nonce"
	// joinTimeout is how long a blank node looks for an active NameNode.
	joinTimeout = 30 * time.Second
)

// Join fills a blank directory from the cluster at config.NameNodes, if this node is invited and has never
// joined. It writes nothing before it knows that. It leaves any other directory to Open, as it does
// a blank one when there is nobody else to ask or ctx has ended.
func Join(ctx context.Context, config Config) error {
	nameNodes := slices.DeleteFunc(slices.Clone(config.NameNodes), func(address string) bool { return address == config.Address })
	if len(nameNodes) == 0 || requireAbsent(config.Disk, filepath.Join(config.Dir, currentDir)) != nil {
		return nil
	}
	pool := rpc.NewPool(config.Credentials, config.Dial)
	defer pool.Close()
	config.logger().Info("the directory is blank; asking to join", "dir", config.Dir, "namenodes", nameNodes)
	for deadline := time.Now().Add(joinTimeout); ; wait.Sleep(ctx, redialDelay) {
		active, err := findActive(ctx, pool, nameNodes)
		if err == nil {
			err = join(ctx, config, pool, active)
		}
		switch kind := wire.KindOf(err); {
		case err == nil:
			config.logger().Info("joined the cluster", "cluster", active.Cluster)
			return nil
		case ctx.Err() != nil:
			return nil
		case kind != wire.NotActive && kind != wire.NoAnswer && kind != wire.Unavailable || time.Now().After(deadline):
			return fmt.Errorf("%s is not formatted, so check the path and that its disk is mounted. It cannot join either: %w", config.Dir, err)
		}
	}
}

func findActive(ctx context.Context, pool *rpc.Pool, addresses []string) (wire.MemberStatus, error) {
	var reasons []string
	for i := 0; i < len(addresses); i++ {
		status, err := call(ctx, pool, wire.Endpoint{Address: addresses[i], Role: wire.RoleNameNode}, wire.GetMemberStatus, askTimeout, &wire.Empty{})
		switch {
		case err != nil:
			reasons = append(reasons, err.Error())
		case status.State == wire.MemberActive:
			status.Address = addresses[i]
			return status, nil
		default:
			reasons = append(reasons, string(status.Name)+" is a standby")
		}
		if leader, _ := status.Roster.Named(status.Leader); leader.Role == wire.RoleNameNode && !slices.Contains(addresses, leader.Address) {
			addresses = append(slices.Clip(addresses), leader.Address)
		}
	}
	return wire.MemberStatus{}, wire.NotActive.Errorf("no NameNode is active (%s). If this is a new cluster's first NameNode, run `dfsctl format`; "+
		"if most members are lost, see `dfsctl meta restore`", strings.Join(reasons, "; "))
}

func join(ctx context.Context, config Config, pool *rpc.Pool, active wire.MemberStatus) error {
	name := config.name()
	noncePath := filepath.Join(config.Dir, currentDir+disk.AsideSuffix, nonceFile)
	nonce, err := disk.ReadFile(config.Disk, noncePath)
	switch member, invited := active.Roster.Named(name); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case !invited:
		return notInvited(name)
	case member.Joined() && nonce == nil:
		return alreadyClaimed(name)
	}
	return format(config.Disk, config.Dir, active.Cluster, name, func(aside directory) (wire.MemberID, imageHeader, error) {
		if nonce == nil {
			nonce = []byte(rand.Text())
			if err := disk.WriteFile(config.Disk, noncePath, nonce); err != nil {
				return 0, imageHeader{}, err
			}
		}
		reply, err := call(ctx, pool, active.Endpoint(), wire.Join, hashTimeout, &wire.JoinRequest{Address: config.Address, Nonce: string(nonce)})
		if err != nil {
			return 0, imageHeader{}, err
		}
		txid, listed := reply.Image.TxID, true
		header, err := aside.fetchImage(ctx, pool, active.Endpoint(), txid, imageName(txid), func(header imageHeader) error {
			if _, listed = header.Members.find(reply.ID); !listed {
				return notInvited(name)
			}
			return nil
		})
		if listed && errors.Is(err, wire.NotFound) { // members who join at once each cause a checkpoint
			err = wire.Unavailable.Errorf("%v", err)
		}
		return reply.ID, header, err
	})
}
