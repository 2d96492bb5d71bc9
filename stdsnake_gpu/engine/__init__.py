"""What every tracker runs on: a frame source, square pixels, rays and marching."""
