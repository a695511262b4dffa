"""The model in Xiaoqin Yuan's thesis (University of Alberta, 2002). Sizes are in bits, and times in seconds."""
