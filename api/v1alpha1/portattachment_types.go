package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Reasons on a PortAttachment's conditions.
const (
	ReasonServiceMissing   = "ServiceMissing"
	ReasonGeneratedService = "GeneratedService"
	ReasonUnnamedPort      = "UnnamedPort"
	ReasonPortNameClash    = "PortNameClash"
	ReasonPortNumberClash  = "PortNumberClash"
	ReasonNodePortRefused  = "NodePortRefused"
	ReasonPortsStripped    = "PortsStripped"
	ReasonLastPort         = "LastPort"
	ReasonDetaching        = "Detaching"
)

// PortAttachment adds ports to a Service in its namespace that something else owns.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=patchbay
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Service,type=string,JSONPath=`.spec.serviceName`
// +kubebuilder:printcolumn:name=Type,type=string,JSONPath=`.status.service.type`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PortAttachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PortAttachmentSpec `json:"spec"`
	// +optional
	Status PortAttachmentStatus `json:"status,omitzero"`
}

// PortAttachmentSpec says which ports go on which Service.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodePortFollowsPort) || !self.nodePortFollowsPort || self.ports.all(p, !has(p.nodePort) || p.nodePort == 0 || p.nodePort == p.port)",message="with nodePortFollowsPort, leave nodePort out"
type PortAttachmentSpec struct {
	// ServiceName names the Service. Patchbay never creates it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	ServiceName string `json:"serviceName"`
	// Ports are added to the Service, and changed and removed by name.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.port == b.port && a.protocol == b.protocol))",message="two ports have the same number and protocol"
	// +listType=map
	// +listMapKey=name
	Ports []AttachedPort `json:"ports"`
	// NodePortFollowsPort makes each node port the port's own number, while the Service's type is NodePort.
	// +optional
	NodePortFollowsPort bool `json:"nodePortFollowsPort,omitempty"`
}

// AttachedPort has the fields of a Service port. Its name is required.
type AttachedPort struct {
	// Name is the port's name on the Service.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Protocol is TCP, UDP or SCTP.
	// +kubebuilder:default=TCP
	// +kubebuilder:validation:Enum=TCP;UDP;SCTP
	// +optional
	Protocol corev1.Protocol `json:"protocol,omitempty"`
	// AppProtocol is the application protocol, as on a Service port.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	// +optional
	AppProtocol *string `json:"appProtocol,omitempty"`
	// Port is the number that the Service exposes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
	// TargetPort is the number or the name of the port on the Service's Pods. It defaults to port.
	// +optional
	TargetPort intstr.IntOrString `json:"targetPort,omitzero"`
	// NodePort asks for a node port, while the Service's type has them. By default the cluster picks one.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	// +optional
	NodePort int32 `json:"nodePort,omitempty"`
}

// PortAttachmentStatus says how far the ports are attached.
type PortAttachmentStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Service mirrors the Service. It is absent while none of the ports is attached.
	// +optional
	Service *AttachedService `json:"service,omitempty"`
	// Conditions are Ready and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AttachedService is what an add-on needs to know of the Service that carries its ports.
type AttachedService struct {
	// Name is the Service's name.
	Name string `json:"name"`
	// Type is the Service's type.
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`
	// Ports are this attachment's ports as the Service has them, node ports included.
	// +listType=atomic
	// +optional
	Ports []corev1.ServicePort `json:"ports,omitempty"`
	// LoadBalancer is the Service's whole load balancer status.
	// ---
	// The schema generated for this type requires each port to have an error, which a Service's does not.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	LoadBalancer corev1.LoadBalancerStatus `json:"loadBalancer,omitzero"`
	// Conditions are the Service's own.
	// +listType=atomic
	// +optional
	Conditions []ServiceCondition `json:"conditions,omitempty"`
}

// ServiceCondition is a copy of a Service's condition. Kubernetes does not
// validate those, so unlike an ordinary condition this one accepts any values.
type ServiceCondition struct {
	// Type is the condition's type.
	// +optional
	Type string `json:"type,omitempty"`
	// Status is True, False or Unknown.
	// +optional
	Status metav1.ConditionStatus `json:"status,omitempty"`
	// ObservedGeneration is as the Service's condition has it.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
	// Reason is the cause, for programs.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message is the cause, for people.
	// +optional
	Message string `json:"message,omitempty"`
}

// PortAttachmentList is a list of PortAttachments.
// +kubebuilder:object:root=true
type PortAttachmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PortAttachment `json:"items"`
}

func init() { register(&PortAttachment{}, &PortAttachmentList{}) }
