description: Qwen2.5-7B behind `vllm serve Qwen/Qwen2.5-7B-Instruct` on this machine.
agent: Qwen/Qwen2.5-7B-Instruct@http://127.0.0.1:8000/v1
