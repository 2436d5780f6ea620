# A nightly run on KubeRay. GPU workers scale up from zero, and the cluster ends with the job.
# Set the image (see Dockerfile), the bucket, and a secret that holds the AWS_* variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: absa-batch-nightly
spec:
  entrypoint: absa-batch score s3://my-bucket/dumps --store s3://my-bucket/store --device cuda --workers 4
  shutdownAfterJobFinishes: true
  backoffLimit: 2 # A new attempt goes on from the last commit.
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: head
              image: &image absa-batch:latest
              envFrom: &credentials
                - secretRef: {name: absa-batch-s3}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *credentials
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
