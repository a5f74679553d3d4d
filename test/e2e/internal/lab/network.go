//go:build linux

package lab

import (
	"context"
	"fmt"
	"net"
	"strings"
)

// gateway is this process's address, and the nodes' router and upstream resolver.
const gateway = "10.200.0.1"

// connect gives each cluster a network namespace, joins them by a bridge and routes their Pods.
func connect(ctx context.Context, clusters []*Cluster) error {
	// The gateway forwards nothing, so traffic cannot go through it when a test removes a route.
	var script strings.Builder
	script.WriteString(`
		echo 0 >/proc/sys/net/ipv4/ip_forward
		ip link set lo up
		ip link add wan up type bridge
		ip address add ` + gateway + `/24 dev wan`)
	for _, c := range clusters {
		fmt.Fprintf(&script, `
			ip netns add %[1]s
			ip link add %[1]s up master wan type veth peer name eth0 netns %[1]s
			ip -n %[1]s link set lo up
			ip -n %[1]s link set eth0 up
			ip -n %[1]s address add %[2]s/24 dev eth0
			ip -n %[1]s route add default via %[4]s
			ip route add %[3]s via %[2]s`, c.Name, c.NodeIP, c.PodCIDR, gateway)
	}
	if err := run(ctx, script.String(), "sh", "-e"); err != nil {
		return err
	}
	for _, from := range clusters {
		for _, to := range clusters {
			if from == to {
				continue
			}
			if err := from.RoutePods(ctx, to); err != nil {
				return err
			}
		}
	}
	upstream, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", gateway+":53")
	if err != nil {
		return err
	}
	go answerNXDomain(upstream)
	return nil
}

// answerNXDomain stands in for the resolver outside the clusters. It answers that no name exists.
func answerNXDomain(conn net.PacketConn) {
	const headerSize, response, recursionAvailable, nameError = 12, 0x80, 0x80, 3
	message := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFrom(message)
		if err != nil {
			return
		}
		if n >= headerSize {
			message[2] |= response
			message[3] = recursionAvailable | nameError
			_, _ = conn.WriteTo(message[:n], from)
		}
	}
}

// RoutePods gives the cluster a route to the other's Pods. Clusters start with one.
func (c *Cluster) RoutePods(ctx context.Context, to *Cluster) error {
	return c.onNode(ctx, "", "ip", "route", "replace", to.PodCIDR.String(), "via", to.NodeIP.String())
}

// UnroutePods removes that route. The other cluster's node is still reachable.
func (c *Cluster) UnroutePods(ctx context.Context, to *Cluster) error {
	return c.onNode(ctx, "", "ip", "route", "replace", "unreachable", to.PodCIDR.String())
}

// CutOff drops every packet between the two clusters.
func (c *Cluster) CutOff(ctx context.Context, from *Cluster) error {
	return c.drop(ctx, from, "", "")
}

// CutOffAPI drops the packets between this cluster's API server and the other cluster.
func (c *Cluster) CutOffAPI(ctx context.Context, from *Cluster) error {
	return c.drop(ctx, from, "tcp dport 6443", "tcp sport 6443")
}

// Heal undoes CutOff and CutOffAPI.
func (c *Cluster) Heal(ctx context.Context) error {
	return c.onNode(ctx, "add table ip outage\ndelete table ip outage\n", "nft", "-f", "-")
}

func (c *Cluster) drop(ctx context.Context, other *Cluster, matchIn, matchOut string) error {
	return c.onNode(ctx, fmt.Sprintf(`
		table ip outage {
			chain inbound { type filter hook prerouting priority raw; ip saddr { %[1]s, %[2]s } %[3]s drop; }
			chain outbound { type filter hook postrouting priority filter; ip daddr { %[1]s, %[2]s } %[4]s drop; }
		}
	`, other.NodeIP, other.PodCIDR, matchIn, matchOut), "nft", "-f", "-")
}

func (c *Cluster) onNode(ctx context.Context, stdin string, args ...string) error {
	return run(ctx, stdin, append([]string{"nsenter", c.networkFlag()}, args...)...)
}

func (c *Cluster) networkFlag() string { return "--net=/run/netns/" + c.Name }
