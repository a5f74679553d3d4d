//go:build linux

package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// nodeFiles are templates of a node's script and configuration. Their data is the Cluster.
//
//go:embed node
var nodeFiles embed.FS

// Cluster is one cluster of the lab.
type Cluster struct {
	Name   string
	NodeIP netip.Addr
	// PodCIDR is the node's range, and the whole cluster's.
	PodCIDR     netip.Prefix
	ServiceCIDR netip.Prefix
	// The IPv6 addresses are zero unless the clusters are apart.
	NodeIPv6                 netip.Addr
	PodCIDRv6, ServiceCIDRv6 netip.Prefix
	// DNSIP is the address of the kube-dns Service.
	DNSIP netip.Addr
	// Dir holds the node's configuration and state.
	Dir string
	// Config and Kubeconfig are an administrator's, and work from the other clusters' Pods too.
	Config     *rest.Config
	Kubeconfig []byte
}

func newCluster(name string, node int, apart bool) (*Cluster, error) {
	index := node
	if apart {
		index = 0
	}
	c := &Cluster{
		Name:        name,
		NodeIP:      netip.MustParseAddr(fmt.Sprintf("10.200.0.%d", 10+node)),
		PodCIDR:     netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/24", 100+index)),
		ServiceCIDR: netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/16", 150+index)),
		DNSIP:       netip.MustParseAddr(fmt.Sprintf("10.%d.0.10", 150+index)),
		Dir:         filepath.Join(Home, name),
	}
	if apart {
		c.NodeIPv6 = netip.MustParseAddr(fmt.Sprintf("fd00:200::%d", 10+node))
		c.PodCIDRv6, c.ServiceCIDRv6 = netip.MustParsePrefix("fd00:100::/64"), netip.MustParsePrefix("fd00:150::/112")
	}
	certificate, key, err := SelfSigned("kubernetes.default.svc", c.NodeIP, c.ServiceCIDR.Addr().Next())
	if err != nil {
		return nil, err
	}
	c.Config = &rest.Config{
		Host:            "https://" + netip.AddrPortFrom(c.NodeIP, 6443).String(),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	kubeconfig := clientcmdapi.NewConfig()
	c.addTo(kubeconfig)
	c.Kubeconfig, err = clientcmd.Write(*kubeconfig)
	if err != nil {
		return nil, err
	}
	return c, c.writeFiles(map[string][]byte{
		"tls.crt":     certificate,
		"tls.key":     key,
		"kubeconfig":  c.Kubeconfig,
		"tokens.csv":  []byte(c.Config.BearerToken + ",admin,admin,system:masters\n"),
		"resolv.conf": []byte("nameserver " + gateway + "\n"),
	})
}

func (c *Cluster) addTo(kubeconfig *clientcmdapi.Config) {
	kubeconfig.Clusters[c.Name] = &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
	kubeconfig.AuthInfos[c.Name] = &clientcmdapi.AuthInfo{Token: c.Config.BearerToken}
	kubeconfig.Contexts[c.Name] = &clientcmdapi.Context{Cluster: c.Name, AuthInfo: c.Name}
	kubeconfig.CurrentContext = c.Name
}

// writeFiles fills the node's directory with the given files and the rendered templates.
func (c *Cluster) writeFiles(files map[string][]byte) error {
	templates, err := template.New("").Funcs(template.FuncMap{
		"toolboxImage": func() string { return ToolboxImage },
		"corednsImage": func() string { return CoreDNSImage },
		"cniPlugins":   func() string { return cniPlugins },
	}).ParseFS(nodeFiles, "node/*")
	if err != nil {
		return err
	}
	for _, file := range templates.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, c); err != nil {
			return err
		}
		files[file.Name()] = text.Bytes()
	}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(c.Dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	node := exec.CommandContext(context.WithoutCancel(ctx), "nsenter", c.networkFlag(),
		"unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc",
		"bash", "node.sh", filepath.Join(options.Logs, c.Name))
	node.Dir, node.Stdout, node.Stderr = c.Dir, os.Stderr, os.Stderr
	if err := node.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(errors.Join(errors.New("the node stopped"), node.Wait())) }()

	for _, image := range options.Images {
		socket := filepath.Join(c.Dir, "containerd.sock")
		if err := retry(ctx, "ctr", "--address", socket, "--namespace", "k8s.io", "images", "import", image); err != nil {
			return err
		}
	}
	kubectl := func(args ...string) error {
		return retry(ctx, append([]string{"kubectl", "--context", c.Name}, args...)...)
	}
	if err := kubectl("apply", "--filename", filepath.Join(c.Dir, "coredns.yaml")); err != nil {
		return err
	}
	return kubectl("rollout", "status", "--namespace", "kube-system", "deployment/coredns")
}
