package diagnosis

// giveContainerGPU adds the cures that start each kind of container with the GPU.
func giveContainerGPU(f *Facts, out Finding) Finding {
	switch f.Machine.Container {
	case "kubernetes":
		return out.cure("give the pod a GPU: set nvidia.com/gpu to 1 under resources.limits, and runtimeClassName to nvidia if the cluster has that class",
			"kubectl edit deployment NAME")
	case "podman":
		return out.cure("start it with the GPU", "podman run --device nvidia.com/gpu=all --security-opt=label=disable IMAGE").
			cureIf("Podman knows no such device", "install the NVIDIA Container Toolkit on the host; before its release 1.18, also list the devices",
				"sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml")
	case "apptainer":
		return out.cure("start it with the GPU", "apptainer run --nv IMAGE")
	case "flatpak":
		return out.cure("allow it the GPU", "flatpak override --user --device=all APP")
	case "snap":
		return out.cure("connect its opengl interface", "sudo snap connect NAME:opengl")
	case "lxc":
		return out.cure("pass the GPU in", "lxc config device add NAME gpu gpu", "lxc config set NAME nvidia.runtime=true")
	}
	start := "docker run --gpus all IMAGE"
	if f.Machine.Jetson != "" {
		start = "docker run --runtime nvidia IMAGE"
	}
	return out.cure("start it with the GPU", start).
		cureIf("Docker refuses", "install the NVIDIA Container Toolkit on the host and register it",
			"sudo nvidia-ctk runtime configure --runtime=docker", "sudo systemctl restart docker")
}
