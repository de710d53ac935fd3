# An install that nodefit did not make, with a little of everything.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scaler
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/autoscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scaler}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  - {apiGroups: [example.com], resources: [things], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scaler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scaler}
subjects: [{kind: ServiceAccount, name: scaler, namespace: kube-system}]
---
apiVersion: v1
kind: Secret
metadata: {name: scaler}
data: {token: aHVudGVyMg==}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-priority-expander}
data:
  priorities: |
    10: [".*"]
    50: [".*spot.*"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scaler
  labels: {app.kubernetes.io/managed-by: Helm, team: infra}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: scaler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: scaler, team: infra}
      annotations:
        template: "{{ secret }} {% if x %} {# y #}"
        words: "no"
    spec:
      serviceAccountName: scaler
      imagePullSecrets: [{name: mirror}]
      nodeSelector: {pool: system}
      tolerations: [{key: system, operator: Exists}]
      terminationGracePeriodSeconds: 60
      containers:
        - name: scaler
          image: mirror.example.com/cluster-autoscaler:v1.31.2
          command: [./cluster-autoscaler]
          args:
            - --cloud-provider=aws
            - --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/sandbox
            - --expander=priority
            - --max-nodes-total=40
            - "--user-agent={{ agent }}"
          env:
            - {name: AWS_REGION, value: us-east-1}
            - {name: HTTPS_PROXY, value: "http://me:hunter2@proxy:3128"}
            - {name: API_TOKEN, valueFrom: {secretKeyRef: {name: scaler, key: token}}}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GREETING, value: "{{ hello }} $(POD)"}
          resources:
            requests: {cpu: 200m, memory: 300Mi}
            limits: {cpu: "1"}
          volumeMounts: [{name: certificates, mountPath: /certificates}]
      volumes:
        - {name: certificates, configMap: {name: certificates}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: scaler}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: scaler}
---
apiVersion: v1
kind: Service
metadata: {name: scaler}
spec:
  selector: {app.kubernetes.io/name: scaler}
  ports: [{name: metrics, port: 8085}]
