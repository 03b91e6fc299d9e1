# Trains on two hosts of eight GPUs. Put in your image, which needs `pip install '.[train,cuda]'`
# and configs/, and your shared volume's claim. Then: kubectl apply -f launch/kubernetes.yaml
#
# The Service gives pod 0 a name, so the job needs no access to the Kubernetes API. A pod that is
# evicted gets SIGTERM, and its replacement goes on from the checkpoint.
apiVersion: v1
kind: Service
metadata:
  name: vfi-train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: vfi-train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: vfi-train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 20
  template:
    spec:
      subdomain: vfi-train
      restartPolicy: Never
      terminationGracePeriodSeconds: 120
      containers:
        - name: vfi
          image: your-registry/vfi-jax
          command:
            - vfi
            - train
            - --config=configs/micnn_paper.py
            - --data_dir=/shared/data
            - --workdir=/shared/runs/paper
            - --coordinator=vfi-train-0.vfi-train:29500
            - --process_count=2
            - --process_index=$(INDEX)
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            limits:
              nvidia.com/gpu: "8"
          volumeMounts:
            - name: shared
              mountPath: /shared
      volumes:
        - name: shared
          persistentVolumeClaim:
            claimName: vfi-shared
