package metrics

// The gateway's metrics, which each of its replicas serves. direction is Import for this cluster's use of a peer's
// Services, and Export for a peer's use of this cluster's. The label is not named service, which a
// ServiceMonitor sets.
var (
	GatewayLinkUp = gauge("patchbay_gateway_link_up",
		"1 while this replica of the gateway has a link with the peer, by direction: Import or Export.", "peer", "direction")
	GatewayRoundTrip = gauge("patchbay_gateway_round_trip_seconds",
		"The shortest round trip to the peer's gateway in the last 30 s.", "peer", "direction")
	GatewayConnections = counter("patchbay_gateway_connections_total",
		"TCP connections and UDP flows that reached a Pod. shared_service is NAMESPACE/NAME.", "peer", "direction", "shared_service")
	GatewayOpenConnections = gauge("patchbay_gateway_open_connections",
		"TCP connections and UDP flows that are open, or being made.", "peer", "direction", "shared_service")
	GatewaySentBytes = counter("patchbay_gateway_sent_bytes_total",
		"Bytes of a Service's traffic that were sent to the peer.", "peer", "direction", "shared_service")
	GatewayReceivedBytes = counter("patchbay_gateway_received_bytes_total",
		"Bytes of a Service's traffic that came from the peer.", "peer", "direction", "shared_service")
	GatewayFailures = counter("patchbay_gateway_failures_total",
		"Connections that a peer could not take, or that were reset, by reason.", "peer", "direction", "shared_service", "reason")
	GatewayRefused = counter("patchbay_gateway_refused_total",
		"Handshakes and requests that were turned away, by reason. peer is empty for a stranger.", "peer", "reason")
	GatewayCertificateExpiry = gauge("patchbay_gateway_certificate_expiry_timestamp_seconds",
		"When the gateway's certificate expires. The controller renews it daily, for 30 days.")
)
