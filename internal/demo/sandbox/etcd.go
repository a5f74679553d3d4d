package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

const etcdDataDir = "etcd"

func (c *Cluster) startEtcd(ctx context.Context) (err error) {
	clients, peers := "http://"+c.etcdPort.Address, "http://"+c.etcdPeerPort.Address
	flags := []string{
		"--data-dir=" + c.path(etcdDataDir),
		"--listen-client-urls=" + clients,
		"--advertise-client-urls=" + clients,
		"--listen-peer-urls=" + peers,
		"--initial-advertise-peer-urls=" + peers,
		"--initial-cluster=default=" + peers,
		"--unsafe-no-fsync",
		"--log-level=warn",
	}
	c.etcd, err = startServer(ctx, c.programs.Etcd, flags, c.path("etcd.log"), func(ctx context.Context) error {
		_, err := c.etcdRevision(ctx)
		return err
	})
	return err
}

// Compact discards etcd's history. The API server answers watches from a cache
// of its own, so restart it too to make clients list again.
func (c *Cluster) Compact(ctx context.Context) error {
	revision, err := c.etcdRevision(ctx)
	if err != nil {
		return err
	}
	_, err = c.callEtcd(ctx, "kv/compaction", fmt.Appendf(nil, `{"revision": %d, "physical": true}`, revision))
	return err
}

// Backup is a copy of a cluster's data. It lasts as long as its Sandbox.
type Backup struct{ dir string }

// Backup copies the cluster's data. etcd is down meanwhile, for about a second,
// and the API server holds requests until it is back.
func (c *Cluster) Backup(ctx context.Context) (Backup, error) {
	dir, err := os.MkdirTemp(c.dir, "backup-")
	if err != nil {
		return Backup{}, err
	}
	c.etcd.Kill()
	err = os.CopyFS(dir, os.DirFS(c.path(etcdDataDir)))
	return Backup{dir}, errors.Join(err, c.startEtcd(ctx))
}

// Restore restarts the control plane from a backup. Resource versions go back
// with the data, as after a restore that does not bump etcd's revision.
func (c *Cluster) Restore(ctx context.Context, backup Backup) error {
	c.kill()
	if err := os.RemoveAll(c.path(etcdDataDir)); err != nil {
		return err
	}
	if err := os.CopyFS(c.path(etcdDataDir), os.DirFS(backup.dir)); err != nil {
		return err
	}
	return c.startServers(ctx)
}

func (c *Cluster) etcdRevision(ctx context.Context) (int64, error) {
	// Any key will do, since the revision is in the reply's header.
	body, err := c.callEtcd(ctx, "kv/range", []byte(`{"key": "AA=="}`))
	if err != nil {
		return 0, err
	}
	var reply struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		} `json:"header"`
	}
	err = json.Unmarshal(body, &reply)
	return reply.Header.Revision, err
}

// callEtcd uses etcd's JSON gateway, so that the binary does not need a gRPC client.
func (c *Cluster) callEtcd(ctx context.Context, method string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+c.etcdPort.Address+"/v3/"+method, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd %s: %s: %s", method, response.Status, reply)
	}
	return reply, err
}
