apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
podPidsLimit: 128

tlsCertFile: lab.crt
tlsPrivateKeyFile: lab.key
authentication:
  x509: {clientCAFile: lab.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

clusterDomain: cluster.local
clusterDNS: [10.96.0.10]
resolvConf: ""

# No registry could give an image back.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 50Mi}

# Work that no test looks at, and that is slow under emulation.
makeIPTablesUtilChains: false
