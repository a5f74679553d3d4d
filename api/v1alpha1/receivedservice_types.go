package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReceivedService is the definition that this cluster last accepted from one
// peer, kept in the Service's namespace. Patchbay writes it, and reads it back
// to carry on after a restart while that peer is down. Peers cannot read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=patchbay
// +kubebuilder:printcolumn:name=Service,type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ReceivedService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ReceivedServiceSpec `json:"spec"`
}

// ReceivedServiceSpec is a peer's definition and the way it came.
type ReceivedServiceSpec struct {
	Definition `json:",inline"`
	// Federations are those through which the definition came.
	// +listType=atomic
	Federations []string `json:"federations"`
}

// ReceivedServiceList is a list of ReceivedServices.
// +kubebuilder:object:root=true
type ReceivedServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ReceivedService `json:"items"`
}

func init() { register(&ReceivedService{}, &ReceivedServiceList{}) }
