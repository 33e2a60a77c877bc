<Invoice>
  <!-- steer skill run fills this in, from JSON like references/input.json -->
</Invoice>
