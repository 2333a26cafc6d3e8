# Model-labelled. Any other English word of the key counts as an object word.
color: [black, blue, brown, gray, green, grey, orange, pink, purple, red, silver, white, yellow]
shape: [arch, ball, circle, cone, cube, cuboid, cylinder, cylindrical, half, long, oval, rectangle, rectangular, round,
  semicircle, shape, shaped, sphere, square, triangle, triangular, wedge]
