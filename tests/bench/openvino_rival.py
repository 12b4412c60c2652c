"""Runs a case on OpenVINO, through its C library."""

from ctypes import CDLL, POINTER, Structure, byref, c_int64, c_long, c_size_t, c_void_p, memmove


class Range(Structure):
    _fields_ = (("least", c_int64), ("most", c_int64))


class PartialShape(Structure):
    _fields_ = (("rank", Range), ("dims", POINTER(Range)))


class RefusalError(Exception):
    pass


class OpenVino:
    def __init__(self, prefix, rivals):
        self.library, self.rivals = CDLL(min(prefix.glob("lib/libopenvino_c.so*"))), rivals
        self.core = self.result_of("core_create")

    def call(self, name, *arguments):
        if getattr(self.library, f"ov_{name}")(*arguments):
            raise RefusalError(name)

    def result_of(self, name, *arguments, after=()):
        result = c_void_p()
        self.call(name, *arguments, byref(result), *after)
        return result

    def request_for(self, case, threads):
        model = self.result_of("core_read_model", self.core, bytes(case.model), None)
        inputs = list(zip(case.names, case.inputs, strict=False))
        for name, array in inputs:
            dims = (Range * array.ndim)(*(Range(size, size) for size in array.shape))
            shape = PartialShape(Range(array.ndim, array.ndim), dims)
            self.call("model_reshape_input_by_name", model, name, shape)
        # Left to itself, it multiplies in bf16 where the processor can.
        settings = [b"INFERENCE_NUM_THREADS", b"%d" % threads, b"INFERENCE_PRECISION_HINT", b"f32"]
        settings += [b"ENABLE_CPU_PINNING", b"NO"]
        arguments = self.core, model, b"CPU", c_size_t(len(settings))
        compiled = self.result_of("core_compile_model", *arguments, after=settings)
        request = self.result_of("compiled_model_create_infer_request", compiled)
        for name, array in inputs:
            tensor = self.result_of("infer_request_get_tensor", request, name)
            memmove(self.result_of("tensor_data", tensor), array.tobytes(), array.nbytes)
        self.call("infer_request_infer", request)
        return request

    def load(self, case, threads):
        """A function that runs the model a number of times, or None if OpenVINO refuses it."""
        try:
            request = self.request_for(case, threads)
        except RefusalError:
            return None
        infer = self.library.ov_infer_request_infer
        return lambda repeats: self.rivals.repeat_openvino(c_long(repeats), infer, request)
